#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/program.h"

namespace fanfold::fusion {

// A row or column count as a plan knows it: a fixed number, or a symbol whose value each run supplies.
// A symbol is never 0 or 1.
class Size {
 public:
  constexpr Size() = default;
  static constexpr Size fixed(Index count) { return Size(static_cast<std::int32_t>(count)); }
  static constexpr Size symbol(std::size_t number) { return Size(~static_cast<std::int32_t>(number)); }

  [[nodiscard]] bool is_fixed() const { return code_ >= 0; }
  [[nodiscard]] bool is_one() const { return code_ == 1; }
  [[nodiscard]] int count() const { return code_; }
  [[nodiscard]] std::size_t number() const { return ~code_; }
  [[nodiscard]] Index value(const Index* symbols) const { return is_fixed() ? code_ : symbols[number()]; }
  auto operator<=>(const Size&) const = default;

 private:
  constexpr explicit Size(std::int32_t code) : code_(code) {}
  std::int32_t code_ = 1;
};

struct Shape {
  // `other` is what only unfused operators handle: strings, lists, and matrices with no cells.
  enum class Is : std::int32_t { number, matrix, other };

  static Shape matrix(Size rows, Size cols) { return {Is::matrix, rows, cols}; }
  [[nodiscard]] bool is_matrix() const { return is == Is::matrix; }
  bool operator==(const Shape&) const = default;

  Is is = Is::number;
  Size rows;
  Size cols;
};

// From this size on, a diagonal matrix is planned as sparse.
inline constexpr Index kLargeSize = 256;

// 0 for all but a sparse matrix. Otherwise at most 1 / 4^class of its cells are stored, or for class 1 any share.
std::uint8_t sparsity_class(const Matrix& matrix);

// All that a plan may know of a region's inputs. It is a function of their shapes and storage alone, and the plan a
// function of it, so a group gets the same plan whichever groups came before.
struct Signature {
  bool operator==(const Signature&) const = default;

  std::vector<Shape> inputs;
  std::vector<std::uint8_t> sparsity_classes;  // per input; empty if all are 0
  // Per symbol: its bit length where the order of a product or the use of sparsity depends on it, and otherwise 0.
  std::vector<std::uint8_t> magnitudes;
};

// Reads the signatures of one region.
class SignatureReader {
 public:
  explicit SignatureReader(const ir::Region& region);

  // Overwrites `signature` and the values of its `symbols`. Once they have grown, it allocates nothing.
  void read(std::span<Value* const> inputs, Signature& signature, std::vector<Index>& symbols) const;

 private:
  std::vector<ir::Facts> facts_;
  bool has_product_chain_ = false;
  bool has_diag_ = false;
};

}  // namespace fanfold::fusion
