#include "table/write/encoder.h"

#include <arrow/chunked_array.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/parallel.h"
#include "table/status.h"
#include "table/write/parquet/file.h"
#include "table/write/parquet/leaves.h"
#include "table/write/parquet/library_columns.h"
#include "table/write/parquet/nested_views.h"
#include "table/write/parquet/settings.h"

namespace fanfold::table {
namespace {

void with_library_errors(FunctionRef<void()> work) {
  try {
    work();
  } catch (const parquet::ParquetException& error) {
    fail<JobError>("{}: {}", kCannotWrite, error.what());
  }
}

// Holds a row group's batches, and then encodes its columns, side by side if threads are idle.
class ParquetEncoder : public Encoder {
 public:
  ParquetEncoder(TableLayout layout, std::int64_t rows, const std::optional<Codec>& codec, StreamPointer stream)
      : layout_(std::move(layout)),
        file_rows_(rows),
        codec_(codec),
        stream_(std::move(stream)),
        held_(layout_.schema->num_fields()) {}

  Step prepare(std::shared_ptr<arrow::RecordBatch> batch, std::optional<std::uint32_t> /*partition*/) override {
    return [this, batch = std::move(batch)] {
      for (std::int64_t first = 0; first < batch->num_rows();) {
        const std::int64_t count = std::min(batch->num_rows() - first, kRowGroupRows - held_rows_);
        hold(count == batch->num_rows() ? *batch : *batch->Slice(first, count));
        first += count;
        if (held_rows_ == kRowGroupRows || held_bytes_ >= layout_.row_group_bytes) {
          with_library_errors([&] { write_row_group(); });
        }
      }
    };
  }

  void finish() override {
    with_library_errors([&] {
      if (!file_) open(/*is_last=*/true);
      if (held_rows_ > 0) write_row_group();
      file_->finish(*layout_.schema);
    });
  }

 private:
  void hold(const arrow::RecordBatch& batch) {
    for (int column = 0; column < batch.num_columns(); ++column) {
      held_bytes_ += logical_bytes(*held_[column].emplace_back(batch.column(column)));
    }
    held_rows_ += batch.num_rows();
  }

  void open(bool is_last) { file_.emplace(choose_settings(layout_, file_rows_, codec_, held_, is_last), stream_); }

  void write_row_group() {
    constexpr std::uint64_t kBytesWorthSharing = std::uint64_t{1} << 20;
    if (!file_) open(/*is_last=*/false);
    file_->begin_group();
    std::mutex mutex;  // guards the file and what follows
    std::map<int, std::optional<FlatChunk>> waiting;
    int next = 0;
    const int workers = held_bytes_ < kBytesWorthSharing ? 1 : thread_count();
    parallel_for_on_workers(std::ssize(held_), workers, [&](std::int64_t column, int /*worker*/) {
      std::optional<FlatChunk> chunk = encode_if_flat(static_cast<int>(column));
      const std::scoped_lock lock(mutex);
      waiting.emplace(column, std::move(chunk));
      for (; const auto ready = waiting.extract(next); ++next) {
        ready.mapped() ? file_->write_next_leaf(*ready.mapped()) : write_with_library(next);
      }
    });
    file_->end_group(std::exchange(held_rows_, 0));
    held_bytes_ = 0;
  }

  std::optional<FlatChunk> encode_if_flat(int column) {
    const parquet::SchemaDescriptor& leaves = file_->leaves();
    const parquet::schema::Node& node = *leaves.group_node()->field(column);
    if (!node.is_primitive()) return std::nullopt;
    const parquet::ColumnDescriptor& leaf = *leaves.Column(leaves.ColumnIndex(node));
    if (!FlatChunk::can_hold(held_[column], leaf)) return std::nullopt;
    return FlatChunk::encode(std::exchange(held_[column], {}), leaf, *file_->properties());
  }

  void write_with_library(int column) {
    arrow::ArrayVector chunks = std::exchange(held_[column], {});
    for (auto& chunk : chunks) chunk = without_nested_views(chunk);
    if (!library_) library_ = writer_into(*file_, layout_.schema);
    const arrow::Status written = library_->WriteColumnChunk(std::make_shared<arrow::ChunkedArray>(std::move(chunks)));
    if (!written.ok()) check(written, text("cannot write column `{}`", layout_.schema->field(column)->name()));
  }

  TableLayout layout_;
  std::int64_t file_rows_;
  std::optional<Codec> codec_;
  StreamPointer stream_;
  RowGroup held_;
  std::int64_t held_rows_ = 0;
  std::uint64_t held_bytes_ = 0;
  std::optional<ParquetFile> file_;
  std::unique_ptr<parquet::arrow::FileWriter> library_;
};

// The library accepts these, and then gives each list an item.
bool has_lists_fixed_at_no_items(const arrow::DataType& type) {
  if (type.id() == arrow::Type::EXTENSION) {
    return has_lists_fixed_at_no_items(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  }
  if (type.id() == arrow::Type::FIXED_SIZE_LIST &&
      static_cast<const arrow::FixedSizeListType&>(type).list_size() == 0) {
    return true;
  }
  return std::ranges::any_of(type.fields(),
                             [](const auto& field) { return has_lists_fixed_at_no_items(*field->type()); });
}

bool can_hold(const std::shared_ptr<arrow::Field>& field) {
  std::shared_ptr<parquet::SchemaDescriptor> leaves;
  const arrow::Schema alone({field});
  try {
    return parquet::arrow::ToParquetSchema(&alone, *parquet::default_writer_properties(), &leaves).ok() &&
           !has_lists_fixed_at_no_items(*field->type());
  } catch (const parquet::ParquetException&) {
    return false;
  }
}

}  // namespace

std::unique_ptr<Encoder> parquet_encoder(const TableLayout& layout, std::int64_t rows,
                                         const std::optional<Codec>& codec, const StreamPointer& stream) {
  return std::make_unique<ParquetEncoder>(layout, rows, codec, stream);
}

void check_parquet_can_hold(const arrow::Schema& schema) {
  for (const auto& field : schema.fields()) {
    if (can_hold(field)) continue;
    fail<InputError>("Parquet cannot hold column `{}`, of type {}; write Arrow instead, or leave the column out",
                     field->name(), field->type()->ToString());
  }
}

std::uint64_t parquet_writer_bytes(const TableLayout& layout, std::uint64_t table_bytes) {
  // One column's pages and dictionary, and the batch that takes a row group past its limit.
  constexpr std::uint64_t kMostWorkingBytes = std::uint64_t{12} << 20;
  std::uint64_t held = std::min<std::uint64_t>(table_bytes, layout.row_group_bytes);
  std::uint64_t row_bytes = 0;
  for (const auto& field : layout.schema->fields()) {
    const int width = field->type()->byte_width();
    row_bytes += width > 0 ? width + 1 : held;
  }
  held = std::min(held, row_bytes * kRowGroupRows);
  // The footer describes every column of every row group, and is held until the end.
  constexpr std::uint64_t kFooterBytesPerChunk = 2500;
  const std::uint64_t row_groups = 1 + (table_bytes / std::max<std::uint64_t>(held, 1));
  return held + std::min(held, kMostWorkingBytes) + (row_groups * layout.schema->num_fields() * kFooterBytesPerChunk);
}

}  // namespace fanfold::table
