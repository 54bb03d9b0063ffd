#include "jobs/program/results.h"

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "matrix/blocks.h"
#include "matrix/canonical_nan.h"
#include "matrix/sparse/storage.h"

namespace fanfold::jobs {
namespace {

using Storage = CallOptions::Storage;

// A list that holds another twice can stand for more entries than any memory has room for.
constexpr Index kMostEntries = Index{1} << 22;

// Stored zeros do not count, so that the answer depends on the cells alone.
Index non_zeros(const Matrix& matrix) { return sparse::entries_in(matrix.is_sparse() ? matrix.csr().values : matrix); }

bool is_mostly_zeros(const Matrix& matrix) {
  return matrix.rows() > 1 && matrix.cols() > 1 && non_zeros(matrix) <= matrix.size() / 5;
}

DenseMatrix as_dense(Matrix matrix) {
  const auto own = std::make_shared<Matrix>(sparse::expanded(std::move(matrix)));
  const std::span<double> cells(own->mutable_data(), own->size());
  for_row_blocks(own->size(), 1, [&](Index begin, Index end) { make_canonical(cells.subspan(begin, end - begin)); });
  return {own->rows(), own->cols(), cells, own};
}

template <class Number>
CsrMatrix copy_without_zeros(Index rows, Index cols, const sparse::Csr& csr) {
  struct Arrays {
    LargeVector<Number> starts;
    LargeVector<Number> columns;
    LargeVector<double> values;
  };
  const auto own = std::make_shared<Arrays>(LargeVector<Number>(rows + 1), LargeVector<Number>(csr.entries()),
                                            LargeVector<double>(csr.entries()));
  const double* const values = csr.values.data();
  std::size_t kept = 0;
  own->starts[0] = 0;
  for (Index row = 0; row < rows; ++row) {
    for (Index entry = csr.starts()[row]; entry < csr.starts()[row + 1]; ++entry) {
      own->columns[kept] = csr.columns()[entry];
      own->values[kept] = canonical(values[entry]);
      kept += static_cast<std::size_t>(values[entry] != 0);
    }
    own->starts[row + 1] = static_cast<Number>(kept);
  }
  using Numbers = std::span<const Number>;
  return {rows, cols, Numbers(own->starts), Numbers(own->columns).first(kept), {own->values.data(), kept}, own};
}

// Converts one result.
class Converter {
 public:
  Converter(const dml::Signature& function, std::size_t result, Storage storage)
      : function_(function), result_(result), storage_(storage) {}

  Datum convert(Value value, int depth = 0) {
    switch (value.kind()) {
      case Kind::none: return {};
      case Kind::boolean: return {value.boolean()};
      case Kind::integer: return {value.integer()};
      case Kind::real: return {canonical(value.real())};
      case Kind::string: return {value.string()};
      case Kind::list: return {from_list(std::move(value.mutable_list()), depth + 1)};
      case Kind::matrix: return from_matrix(std::move(value.matrix()));
    }
    bug("a value of no kind");
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    fail<JobError>("result `{}` of `{}` {}", function_.outputs[result_].name, function_.name, why);
  }

  DatumList from_list(List list, int depth) {
    if (depth > DatumList::kDeepest) refuse(text("has lists nested more than {} deep", DatumList::kDeepest));
    entries_ += std::ssize(list.entries);
    if (entries_ > kMostEntries) refuse(text("has more than {} entries in its lists", kMostEntries));
    DatumList converted{.names = std::move(list.names)};
    for (Value& entry : list.entries) converted.entries.push_back(convert(std::move(entry), depth));
    return converted;
  }

  [[nodiscard]] Datum from_matrix(Matrix matrix) const {
    if (storage_ == Storage::dense || (storage_ == Storage::automatic && !is_mostly_zeros(matrix)))
      return {as_dense(std::move(matrix))};
    if (matrix.cols() > sparse::kMostColumns) refuse("has too many columns for a sparse matrix");
    const sparse::Csr csr = sparse::compress(matrix);
    if (std::max(matrix.rows(), csr.entries()) <= std::numeric_limits<std::int32_t>::max())
      return {copy_without_zeros<std::int32_t>(matrix.rows(), matrix.cols(), csr)};
    return {copy_without_zeros<std::int64_t>(matrix.rows(), matrix.cols(), csr)};
  }

  const dml::Signature& function_;
  std::size_t result_;
  Storage storage_;
  Index entries_ = 0;
};

}  // namespace

std::vector<Datum> results_for_caller(const dml::Signature& signature, std::span<Value> values,
                                      std::span<const Storage> storage, bool has_sparse_argument) {
  std::vector<Datum> results;
  results.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    Storage chosen = storage.empty() ? Storage::automatic : storage[i];
    if (chosen == Storage::automatic && !has_sparse_argument) chosen = Storage::dense;
    results.push_back(Converter(signature, i, chosen).convert(std::move(values[i])));
  }
  return results;
}

}  // namespace fanfold::jobs
