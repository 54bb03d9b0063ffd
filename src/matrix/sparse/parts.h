#pragma once

#include <span>

#include "base/function_ref.h"
#include "matrix/sparse/csr.h"
#include "matrix/value.h"

// Reading and replacing parts of a sparse matrix. The caller has checked the positions, which count from 0.
namespace fanfold::sparse {

struct Range {
  Index begin;
  Index count;

  [[nodiscard]] Index end() const { return begin + count; }
};

Matrix part_of(const Matrix& x, Range rows, Range cols);
// Row i of the result is row source_row(i).
Matrix chosen_rows(const Matrix& x, Index count, FunctionRef<Index(Index)> source_row);
// `kept` rises.
Matrix chosen_columns(const Matrix& x, std::span<const Index> kept);

// Puts `value`, a number or a matrix of the ranges' shape, into `x`. Where that is better done in a dense matrix, it
// only makes `x` dense, and returns false.
bool assign_or_expand(Matrix& x, Range rows, Range cols, const Value& value);
// What such assignments have cost a matrix so far, which has a say in when it goes dense. A copy must carry it along.
Index cost_of_copies(const Csr& csr);
void set_cost_of_copies(Csr& csr, Index cost);
Csr with_cost_of(const Csr& original, Csr copy);

}  // namespace fanfold::sparse
