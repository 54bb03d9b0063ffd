#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>

#include "base/parallel.h"
#include "table/parquet/chunk_cost.h"
#include "table/parquet/flat_reader.h"
#include "table/parquet/footer.h"
#include "table/parquet/legacy_times.h"
#include "table/parquet/page_pool.h"
#include "table/parquet/stripes.h"
#include "table/scan/common_type.h"
#include "table/scan/open_source.h"
#include "table/scan/widening.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) add_leaves(child, leaves);
}

// Some of a file's row groups, open for one thread. Any of this may throw ParquetException.
class OpenGroups {
 public:
  OpenGroups(const Bytes& bytes, const ParquetFooter& footer, const ParquetFooter::Stretch& stretch,
             arrow::TimeUnit::type legacy_unit)
      : failure_(bytes.failure()),
        file_(std::make_shared<ByteReader>(bytes)),
        pool_(bytes.size + stretch.uncompressed_bytes) {
    parquet::ReaderProperties pages(&pool_);
    pages.set_page_checksum_verification(true);
    // A page at a time, through a buffer that stays in cache, rather than a whole column chunk.
    pages.enable_buffered_stream();
    parquet::ArrowReaderProperties batches(/*use_threads=*/false);
    batches.set_pre_buffer(false);
    batches.set_arrow_extensions_enabled(true);
    auto opened = parquet::ParquetFileReader::Open(file_, pages, footer.parse(*file_, stretch));
    batches.set_coerce_int96_timestamp_unit(legacy_unit);
    reader_ = checked<InputError>(
        parquet::arrow::FileReader::Make(arrow::default_memory_pool(), std::move(opened), batches), failure_);
  }

  [[nodiscard]] parquet::ParquetFileReader& file() const { return *reader_->parquet_reader(); }
  [[nodiscard]] int count() const { return reader_->num_row_groups(); }
  [[nodiscard]] std::int64_t rows(int group) const {
    return reader_->parquet_reader()->metadata()->RowGroup(group)->num_rows();
  }

  [[nodiscard]] std::shared_ptr<arrow::Schema> schema() const {
    std::shared_ptr<arrow::Schema> schema;
    check<InputError>(reader_->GetSchema(&schema), failure_);
    return schema;
  }

  // Of each field.
  [[nodiscard]] std::vector<ChunkCost> costs(int group, std::span<const int> fields) const {
    const auto chunks = reader_->parquet_reader()->RowGroup(group);
    const std::size_t all_leaves = leaves_of(fields).size();
    std::vector<ChunkCost> costs(fields.size());
    for (std::size_t at = 0; at < fields.size(); ++at) {
      for (const int leaf : leaves_of(fields.subspan(at, 1)))
        costs[at] += ChunkCost::of(*file_, *chunks, leaf, all_leaves);
    }
    return costs;
  }

  // Columns are read in turns, in which the system would not see a pattern to read ahead by.
  void expect(std::span<const int> fields) const {
    constexpr std::int64_t kMostBytes = std::int64_t{32} << 20;
    const std::vector<int> leaves = leaves_of(fields);
    for (int group = 0; group < count(); ++group) {
      const auto chunks = file().metadata()->RowGroup(group);
      for (const int leaf : leaves) {
        const auto chunk = chunks->ColumnChunk(leaf);
        const bool has_dictionary = chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0;
        file_->expect(has_dictionary ? chunk->dictionary_page_offset() : chunk->data_page_offset(),
                      std::min(chunk->total_compressed_size(), kMostBytes / std::ssize(leaves)));
      }
    }
  }

  // One group at a time, because Arrow cannot join the dictionaries of several within a nested column.
  void read(int group, std::span<const int> fields, std::int64_t batch_rows, Source::Consume consume) const {
    const auto chunks = file().RowGroup(group);
    std::vector<std::unique_ptr<FlatReader>> flat;
    std::vector<int> others;
    for (const int field : fields) {
      const parquet::arrow::SchemaField& column = reader_->manifest().schema_fields[field];
      flat.push_back(column.is_leaf() ? FlatReader::open(*chunks, column.column_index, column.field->type()) : nullptr);
      if (!flat.back()) others.push_back(field);
    }
    const auto deliver = [&](std::int64_t count, const arrow::ArrayVector& other_columns) {
      arrow::ArrayVector columns;
      for (std::size_t next = 0; const auto& reader : flat) {
        const auto column = reader ? reader->read(count) : other_columns[next++];
        columns.push_back(widen(column, decoded_type(column->type()), Reading::exact, failure_));
      }
      consume(columns);
    };
    if (!others.empty()) return read_with_library(group, others, batch_rows, deliver);
    for (std::int64_t left = rows(group); left > 0; left -= batch_rows) deliver(std::min(left, batch_rows), {});
  }

 private:
  void read_with_library(int group, std::span<const int> fields, std::int64_t batch_rows,
                         FunctionRef<void(std::int64_t rows, const arrow::ArrayVector&)> consume) const {
    reader_->set_batch_size(batch_rows);
    const auto batches = checked<InputError>(reader_->GetRecordBatchReader({group}, leaves_of(fields)), failure_);
    while (const auto batch = checked<InputError>(batches->Next(), failure_)) {
      if (batch->num_columns() != std::ssize(fields)) {
        fail<InputError>("{}: it has a group with no columns in it", failure_);
      }
      consume(batch->num_rows(), batch->columns());
    }
  }

  [[nodiscard]] std::vector<int> leaves_of(std::span<const int> fields) const {
    std::vector<int> leaves;
    for (const int field : fields) add_leaves(reader_->manifest().schema_fields[field], leaves);
    return leaves;
  }

  std::string failure_;
  std::shared_ptr<ByteReader> file_;
  PagePool pool_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
};

std::int64_t whole_bytes(double estimate) { return static_cast<std::int64_t>(std::min(estimate, 1e14)); }

// The fields in runs that each hold no more than `allowance`, unless a single field does.
std::vector<std::span<const int>> stripes_of(std::span<const int> fields, std::span<const ChunkCost> costs,
                                             std::int64_t allowance) {
  std::vector<std::span<const int>> stripes;
  for (std::size_t first = 0, end = 0; first < fields.size(); first = end) {
    double held = costs[end++].held_bytes;
    for (; end < fields.size() && whole_bytes(held + costs[end].held_bytes) <= allowance; ++end)
      held += costs[end].held_bytes;
    stripes.push_back(fields.subspan(first, end - first));
  }
  return stripes;
}

class ParquetSource : public Source {
 public:
  ParquetSource(Bytes bytes, const Spool& spool)
      : bytes_(std::move(bytes)), footer_(ByteReader(bytes_)), spool_(spool) {}

  // Before anything else. Returns the columns' names.
  std::vector<std::string> open() {
    std::vector<std::string> names;
    bool has_legacy = false;
    with_groups({}, [&](const OpenGroups& none) {
      names = none.schema()->field_names();
      has_legacy = has_legacy_times(none.file());
    });
    for (const ParquetFooter::Stretch& stretch : footer_.stretches()) {
      if (!has_legacy || legacy_unit_ != arrow::TimeUnit::NANO) break;
      with_groups(stretch, [&](const OpenGroups& groups) {
        if (!legacy_times_fit_nanoseconds(groups.file())) legacy_unit_ = arrow::TimeUnit::MICRO;
      });
    }
    return names;
  }

  [[nodiscard]] Survey survey(std::span<const Column> columns) const override {
    std::shared_ptr<arrow::Schema> whole;
    with_groups({}, [&](const OpenGroups& none) { whole = none.schema(); });
    Survey survey{.pieces = std::vector<Piece>(footer_.stretches().size()), .metadata = whole->metadata()};
    for (const Column& column : columns) survey.types.push_back({whole->field(column.index)});
    const Projection projection(columns);
    parallel_for_in_order(std::ssize(survey.pieces),
                          [&](std::int64_t at) { survey.pieces[at] = plan(at, projection.fields()); });
    return survey;
  }

  void read(const Piece& piece, std::span<const Column> columns, Consume consume) const override {
    const Projection projection(columns);
    const std::span<const int> fields = projection.fields();
    const auto deliver = [&](const arrow::ArrayVector& found) { consume(projection.wanted_from(found)); };
    // The pieces between are the other threads'.
    if (const std::size_t next = piece.index + thread_count(); next < footer_.stretches().size()) {
      with_groups(footer_.stretches()[next], [&](const OpenGroups& groups) { groups.expect(fields); });
    }
    with_groups(footer_.stretches()[piece.index], [&](const OpenGroups& groups) {
      for (int group = 0; group < groups.count(); ++group) {
        std::vector stripes{fields};
        if (piece.held_bytes >= spool_.reader_allowance()) {
          stripes = stripes_of(fields, groups.costs(group, fields), spool_.reader_allowance());
        }
        const auto read_stripe = [&](std::size_t stripe, Consume take) {
          groups.read(group, stripes[stripe], piece.batch_rows, take);
        };
        if (stripes.size() == 1) {
          read_stripe(0, deliver);
        } else {
          read_in_stripes(stripes.size(), read_stripe, spool_.folder(), bytes_.failure(), deliver);
        }
      }
    });
  }

 private:
  void with_groups(const ParquetFooter::Stretch& stretch, FunctionRef<void(const OpenGroups&)> work) const {
    try {
      work(OpenGroups(bytes_, footer_, stretch, legacy_unit_));
    } catch (const parquet::ParquetException& error) {
      fail<InputError>("{}: {}", bytes_.failure(), error.what());
    }
  }

  [[nodiscard]] Piece plan(std::size_t index, std::span<const int> fields) const {
    const ParquetFooter::Stretch& stretch = footer_.stretches()[index];
    Piece piece{index, stretch.rows, 0, 0};
    with_groups(stretch, [&](const OpenGroups& groups) {
      for (int group = 0; group < groups.count(); ++group) {
        ChunkCost all;
        for (const ChunkCost& cost : groups.costs(group, fields)) {
          all += cost;
          piece.held_bytes = std::max(piece.held_bytes, whole_bytes(cost.held_bytes));
        }
        piece.held_bytes = std::max(piece.held_bytes, std::min(whole_bytes(all.held_bytes), spool_.reader_allowance()));
        piece.decoded_bytes += whole_bytes(all.decoded_bytes);
        piece.batch_rows = std::min(piece.batch_rows, all.batch_rows(groups.rows(group)));
      }
    });
    return piece;
  }

  Bytes bytes_;
  ParquetFooter footer_;
  const Spool& spool_;
  arrow::TimeUnit::type legacy_unit_ = arrow::TimeUnit::NANO;
};

}  // namespace

OpenedSource open_parquet(const InputFile& file, Spool& spool) {
  auto source = std::make_unique<ParquetSource>(file.bytes, spool);
  std::vector<std::string> names = source->open();
  return {std::move(source), std::move(names)};
}

}  // namespace fanfold::table
