#include "matrix/sparse/builder.h"

#include <atomic>
#include <vector>

#include "base/error.h"
#include "base/parallel.h"
#include "base/room.h"

namespace fanfold::sparse {

void check_room(Index rows, double entries) {
  require_size((static_cast<double>(rows) * sizeof(Index)) + (entries * (sizeof(Column) + sizeof(double))),
               [&] { return text("a sparse matrix with {} rows{}", rows, entries > 0 ? " and so many entries" : ""); });
}

LargeVector<Index> row_starts(Index rows) {
  check_room(rows, 0);
  require_room(rows * sizeof(Index));
  LargeVector<Index> starts(rows + 1);
  starts[0] = 0;
  return starts;
}

void RowWriter::reserve(Index entries) {
  if (entries <= room_) return;
  auto memory = std::make_unique<Scratch<std::byte>>(entries * (sizeof(double) + sizeof(Column)));
  auto* values = reinterpret_cast<double*>(memory->data());
  auto* columns = reinterpret_cast<Column*>(values + entries);
  std::copy_n(std::exchange(values_, values), count_, values);
  std::copy_n(std::exchange(columns_, columns), count_, columns);
  memory_ = std::move(memory);
  room_ = entries;
}

Csr write_rows(Index rows, Index row_cost, FunctionRef<void(Index, Index, RowWriter&)> write) {
  const Index range_rows = 4 * rows_per_block(row_cost);
  const Index ranges = (rows + range_rows - 1) / range_rows;
  const auto end_of = [&](Index range) { return std::min(rows, (range + 1) * range_rows); };
  auto pattern = std::make_shared<Pattern>(row_starts(rows));
  Index* ends = pattern->starts.data() + 1;
  std::vector<RowWriter> writers(ranges);
  std::atomic<Index> written = 0;
  parallel_for(ranges, [&](Index range) {
    RowWriter writer;  // apart from its neighbours' cache lines while it is written
    writer.row_end_ = ends + (range * range_rows);
    write(range * range_rows, end_of(range), writer);
    check_room(rows, 2 * static_cast<double>(written += writer.count_));  // they are copied once
    writers[range] = std::move(writer);
  });

  std::vector<Index> offsets(ranges + 1);
  for (Index range = 0; range < ranges; ++range) offsets[range + 1] = offsets[range] + writers[range].count_;
  Matrix values = Matrix::uninitialized(offsets.back(), 1);
  pattern->columns.resize(offsets.back());
  double* out = values.mutable_data();
  parallel_for(ranges, [&](Index range) {
    const RowWriter writer = std::move(writers[range]);
    std::copy_n(writer.columns_, writer.count_, pattern->columns.data() + offsets[range]);
    std::copy_n(writer.values_, writer.count_, out + offsets[range]);
    for (Index row = range * range_rows; row < end_of(range); ++row) ends[row] += offsets[range];
  });
  return {std::move(pattern), std::move(values)};
}

}  // namespace fanfold::sparse
