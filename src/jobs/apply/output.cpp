#include "jobs/apply/output.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/parallel.h"
#include "jobs/apply/metadata.h"
#include "table/keys/hash.h"

namespace fanfold::jobs {
namespace {

constexpr std::int64_t kInputRowsPerPart = std::int64_t{1} << 20;

// A table whose pieces are made as they are needed, by any threads at once.
struct LazyTable {
  std::shared_ptr<arrow::Schema> schema;
  // For each file of a folder, the end of its pieces. A single file takes them all.
  std::vector<std::int64_t> part_ends;
  std::function<arrow::RecordBatchVector(std::int64_t piece)> make_piece;
};

// Works in waves: while one thread writes the pieces of the last wave, the others prepare those of the next.
void write_pieces(const LazyTable& table, std::int64_t first, std::int64_t end, table::TableWriter writer) {
  using Wave = std::vector<std::vector<table::TableWriter::Step>>;
  Wave ready;
  while (first < end || !ready.empty()) {
    Wave next(std::min<std::int64_t>(end - first, std::int64_t{2} * thread_count()));
    parallel_for_in_order(std::ssize(next) + 1, [&](std::int64_t task) {
      if (task > 0) {
        for (auto& batch : table.make_piece(first + task - 1)) next[task - 1].push_back(writer.prepare(batch));
        return;
      }
      for (const auto& steps : ready) {
        for (const auto& step : steps) step();
      }
    });
    first += std::ssize(next);
    ready = std::move(next);
  }
  writer.finish();
}

void write_table(const LazyTable& table, std::int64_t rows, table::Destination& destination) {
  const table::TableLayout layout{table.schema};
  const std::vector<std::int64_t>& ends = table.part_ends;
  if (destination.is_folder()) {
    parallel_for_in_order(std::ssize(ends), [&](std::int64_t part) {
      write_pieces(table, part == 0 ? 0 : ends[part - 1], ends[part],
                   destination.open_part(table::part_stem(part), layout, rows / std::ssize(ends)));
    });
  } else {
    write_pieces(table, 0, ends.back(), destination.open_whole(layout, rows));
  }
  destination.publish("");
}

// Completes batches that have their leading columns.
struct BatchMaker {
  [[nodiscard]] std::shared_ptr<arrow::RecordBatch> make(arrow::ArrayVector arrays,
                                                         std::span<const RowPlace> places) const {
    for (const ResultColumn& column : columns) arrays.push_back(column.build(places));
    progress.advance(std::ssize(places));
    return arrow::RecordBatch::Make(schema, std::ssize(places), std::move(arrays));
  }

  std::shared_ptr<arrow::Schema> schema;
  std::vector<ResultColumn> columns;
  Progress& progress;
};

using Groups = std::span<const GroupResult* const>;

// Each part stays in key order.
std::vector<std::vector<const GroupResult*>> deal_into_parts(Groups groups, std::int64_t input_rows) {
  constexpr std::int64_t kMostParts = 1024;
  const std::uint32_t count = std::bit_ceil<std::uint32_t>(std::min(input_rows / kInputRowsPerPart, kMostParts));
  std::vector<std::vector<const GroupResult*>> parts(count);
  for (const GroupResult* group : groups) {
    parts[table::partition_of(table::hash_key(group->key.data(), group->key.size()), count)].push_back(group);
  }
  return parts;
}

// As many groups as keep a batch small even if all have the largest matrices.
std::size_t groups_per_batch(const ResultStore& store, std::size_t outputs) {
  constexpr Index kMostCells = Index{1} << 22;
  constexpr Index kMostGroups = Index{1} << 12;
  Index cells = 1;
  for (std::size_t output = 0; output < outputs; ++output) {
    cells +=
        std::min(store.extent(output).most_rows, kMostCells) * std::min(store.extent(output).most_cols, kMostCells);
  }
  return std::clamp<Index>(kMostCells / cells, 1, kMostGroups);
}

LazyTable row_per_key(std::span<const Groups> parts, std::size_t batch_groups, const table::KeyCodec& key_codec,
                      const BatchMaker& maker) {
  LazyTable table{maker.schema};
  std::vector<Groups> pieces;
  for (const Groups part : parts) {
    for (std::size_t first = 0; first < part.size(); first += batch_groups) {
      pieces.push_back(part.subspan(first, std::min(batch_groups, part.size() - first)));
    }
    table.part_ends.push_back(std::ssize(pieces));
  }
  table.make_piece = [pieces = std::move(pieces), &key_codec, &maker](std::int64_t piece) {
    std::vector<std::string_view> keys;
    std::vector<RowPlace> places;
    for (const GroupResult* group : pieces[piece]) group->prefetch();
    for (const GroupResult* group : pieces[piece]) {
      keys.push_back(group->key);
      places.push_back({group, 0});
    }
    return arrow::RecordBatchVector{maker.make(key_codec.decode(keys), places)};
  };
  return table;
}

// The parts of a folder are consecutive stretches of the input.
LazyTable row_per_input_row(const table::Scan& input, std::span<const RowPlace> places, const BatchMaker& maker) {
  LazyTable table{maker.schema};
  for (std::int64_t piece = 0, part_first_row = 0; piece < input.piece_count(); ++piece) {
    if (input.first_row(piece) - part_first_row < kInputRowsPerPart) continue;
    table.part_ends.push_back(piece);
    part_first_row = input.first_row(piece);
  }
  table.part_ends.push_back(input.piece_count());
  table.make_piece = [&input, places, &maker](std::int64_t piece) {
    arrow::RecordBatchVector batches;
    input.read(piece, [&](std::int64_t first_row, const arrow::ArrayVector& columns) {
      batches.push_back(maker.make(columns, places.subspan(first_row, columns.front()->length())));
    });
    return batches;
  };
  return table;
}

Shape shape_for(const ApplyOptions& options, const table::Destination& destination) {
  if (!options.per_row.empty()) return Shape::per_row;
  return options.wide || destination.is_text() ? Shape::wide : Shape::lists;
}

}  // namespace

Output::Output(table::Destination& destination, table::Dataset& dataset, const table::KeyCodec& key_codec,
               const Call& call, const ApplyOptions& options, const table::Warn& warn)
    : destination_(destination),
      key_codec_(key_codec),
      call_(call),
      options_(options),
      warn_(warn),
      shape_(shape_for(options, destination)) {
  if (shape_ == Shape::per_row) {
    std::vector<table::ColumnRequest> all;
    for (const std::string& name : dataset.column_names()) all.push_back({name, table::Reading::exact});
    whole_input_ = dataset.scan(all);
  }
  columns_of_shape(shape_, leading_fields(), call_, ResultStore(call_.kept_outputs().size()), warn_);
}

const arrow::FieldVector& Output::leading_fields() const {
  return whole_input_ ? whole_input_->fields() : key_codec_.fields();
}

void Output::write(const Results& results, std::int64_t input_rows, Progress& progress) const {
  BatchMaker maker{nullptr, columns_of_shape(shape_, leading_fields(), call_, results.store, warn_), progress};
  arrow::FieldVector fields = leading_fields();
  for (const ResultColumn& column : maker.columns) fields.push_back(column.field);
  maker.schema =
      arrow::schema(fields, arrow::key_value_metadata({kMetadataKey}, {describe_as_json(call_, options_, shape_)}));

  progress.end();
  // Whatever reads a stream may well show it on the terminal that the bar is on.
  if (!destination_.is_stream())
    progress.begin("writing", whole_input_ ? input_rows : std::ssize(results.store.groups()));
  if (whole_input_) {
    if (whole_input_->rows() != input_rows) fail<InputError>("the input changed while it was being read");
    write_table(row_per_input_row(*whole_input_, results.places, maker), input_rows, destination_);
  } else {
    std::vector<std::vector<const GroupResult*>> dealt;
    std::vector<Groups> parts{results.store.groups()};
    if (destination_.is_folder()) {
      dealt = deal_into_parts(results.store.groups(), input_rows);
      parts.assign(dealt.begin(), dealt.end());
    }
    write_table(row_per_key(parts, groups_per_batch(results.store, call_.kept_outputs().size()), key_codec_, maker),
                std::ssize(results.store.groups()), destination_);
  }
  progress.end();
}

}  // namespace fanfold::jobs
