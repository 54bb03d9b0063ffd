#include "matrix/split/transpose.h"

#include <algorithm>

#include "matrix/copy.h"
#include "matrix/sparse/arrange.h"
#include "matrix/sparse/builder.h"
#include "matrix/sparse/storage.h"

namespace fanfold::split {
namespace {

// `wanted` has each rank's rows of x, of which every rank holds some columns.
Matrix join_dense(const Matrix& x, std::span<const RowRange> wanted) {
  Ranks& ranks = x.share().ranks;
  const Matrix& local = x.share().local;
  std::vector<std::string_view> outgoing;
  for (const RowRange rows : wanted)
    outgoing.push_back(bytes_of(local.data() + (rows.begin * local.cols()), rows.count() * local.cols()));
  Matrix result = Matrix::uninitialized(wanted[ranks.own()].count(), x.cols());
  double* const cells = result.mutable_data();
  ranks.exchange(outgoing, [&](int from, std::uint64_t total, std::uint64_t offset, std::string_view bytes) {
    const RowRange columns = ranks.rows_of(from, x.cols());
    const std::size_t row_bytes = columns.count() * sizeof(double);
    if (total != result.rows() * row_bytes) out_of_step(from);
    while (!bytes.empty()) {
      const std::string_view run = bytes.substr(0, row_bytes - (offset % row_bytes));
      const std::span row = room_of(cells + (offset / row_bytes * x.cols()) + columns.begin, columns.count());
      std::ranges::copy(run, &row[offset % row_bytes]);
      offset += run.size();
      bytes.remove_prefix(run.size());
    }
  });
  return result;
}

Matrix join_sparse(const Matrix& x, std::span<const RowRange> wanted) {
  Ranks& ranks = x.share().ranks;
  const Matrix& local = x.share().local;
  const Index rows = wanted[ranks.own()].count();
  const Matrix stacked =
      exchange_rows(ranks, Matrix::of(local.rows(), x.cols(), local.csr()), wanted, std::vector(ranks.count(), rows));
  const sparse::Csr& csr = stacked.csr();
  std::vector<Index> shifts(ranks.count());
  for (int rank = 0; rank < ranks.count(); ++rank) shifts[rank] = ranks.rows_of(rank, x.cols()).begin;
  const auto length = [&](Index row) {
    Index count = 0;
    for (; row < stacked.rows(); row += rows) count += csr.starts()[row + 1] - csr.starts()[row];
    return count;
  };
  const auto fill = [&, from = csr.values.data()](Index row, sparse::Column* columns, double* values) {
    for (const Index shift : shifts) {
      for (Index entry = csr.starts()[row]; entry < csr.starts()[row + 1]; ++entry) {
        *columns++ = static_cast<sparse::Column>(csr.columns()[entry] + shift);
        *values++ = from[entry];
      }
      row += rows;
    }
  };
  return Matrix::of(rows, x.cols(), sparse::fill_rows(rows, sparse::cost_per_row(rows, csr.entries()), length, fill));
}

}  // namespace

Matrix transposed_in_place(const Matrix& x) {
  const Share& share = x.share();
  Matrix local = share.local;
  if (x.is_sparse()) {
    local = Matrix::of(local.cols(), local.rows(), sparse::transposed_entries(local));
    if (!sparse::prefers_sparse(x.cols(), x.rows(), x.entries())) local = sparse::expanded(std::move(local));
  } else {
    local = transposed(std::move(local));
  }
  return Matrix::of(x.cols(), x.rows(),
                    std::make_unique<Share>(share.ranks, std::move(local), share.entries, !share.by_columns));
}

Matrix settled(const Matrix& x) {
  Share& share = x.share();
  if (share.settled) return *share.settled;
  Ranks& ranks = share.ranks;
  const bool is_split = ranks.splits(x.rows(), x.cols());
  if (!is_split) ranks.note_gathering("t", x);
  const std::vector<RowRange> wanted =
      is_split ? ranks.rows_of_each(x.rows()) : std::vector(ranks.count(), RowRange{0, x.rows()});
  Matrix own = x.is_sparse() ? join_sparse(x, wanted) : join_dense(x, wanted);
  return share.settled.emplace(is_split ? from_local_rows(ranks, x.rows(), std::move(own)) : std::move(own));
}

}  // namespace fanfold::split
