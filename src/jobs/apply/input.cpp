#include "jobs/apply/input.h"

#include <arrow/array/array_base.h>

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "jobs/common/job_setup.h"
#include "table/cell_text.h"
#include "table/keys/hash.h"
#include "table/numbers.h"

namespace fanfold::jobs {
namespace {

static_assert(sizeof(ApplyInput::RowTag) == sizeof(double));

table::Scan scan_needed_columns(table::Dataset& dataset, const Call& call, const ApplyOptions& options) {
  std::vector<table::ColumnRequest> requests;
  for (const std::string& name : options.by) requests.push_back({name, table::Reading::exact});
  for (const std::string& name : options.order_by) requests.push_back({name, table::Reading::numeric});
  for (const auto& matrix : call.matrices()) {
    for (const std::string& name : matrix.columns) requests.push_back({name, table::Reading::numeric});
  }
  return dataset.scan(requests);
}

arrow::FieldVector some_fields(const table::Scan& scan, std::size_t first, std::size_t count) {
  const auto fields = std::span(scan.fields()).subspan(first, count);
  return {fields.begin(), fields.end()};
}

void write_heads(std::span<const void* const> words, std::size_t first_row, std::span<char* const> heads) {
  constexpr std::size_t kWord = sizeof(double);
  for (std::size_t offset = first_row * kWord; char* out : heads) {
    for (const void* column : words) {
      std::memcpy(out, static_cast<const char*>(column) + offset, kWord);
      out += kWord;
    }
    offset += kWord;
  }
}

}  // namespace

// One thread's buffers and counts.
struct alignas(64) ApplyInput::Reader {
  table::EncodedKeys keys;
  table::EncodedKeys order;
  std::vector<LargeVector<double>> converted;  // by value column
  std::vector<const void*> words;
  std::vector<char> row_has_null;
  LargeVector<RowTag> tags;
  LargeVector<std::uint32_t> partitions;
  std::vector<bool> column_has_null;
  std::int64_t rows_with_nulls = 0;
};

ApplyInput::ApplyInput(table::Dataset& dataset, const Call& call, const ApplyOptions& options, const table::Warn& warn)
    : scan_(scan_needed_columns(dataset, call, options)),
      key_codec_(some_fields(scan_, 0, options.by.size())),
      order_codec_(some_fields(scan_, options.by.size(), options.order_by.size())),
      first_value_(options.by.size() + options.order_by.size()),
      value_columns_(scan_.fields().size() - first_value_),
      drop_nulls_(options.drop_nulls),
      tagged_(options.drop_nulls || !options.per_row.empty()),
      layout_{(value_columns_ + (tagged_ ? 1 : 0)) * sizeof(double), key_codec_.width(), order_codec_.width()},
      partitions_(shuffle::cache_sized_partitions(rows(), layout_)) {
  check_types(call, warn);
}

void ApplyInput::check_types(const Call& call, const table::Warn& warn) const {
  std::size_t column = first_value_;
  for (const auto& [parameter, names] : call.matrices()) {
    for (const std::string& name : names) {
      const arrow::DataType& type = *scan_.fields()[column]->type();
      const std::string& evidence = scan_.evidence_of_text(column++);
      if (table::holds_numbers(type)) continue;
      fail<InputError>("--arg {}: column `{}` is {}, but a matrix holds only numbers, booleans, dates and times{}",
                       parameter, name, table::is_text(type) ? "text" : "of type " + type.ToString(),
                       evidence.empty() ? "" : "\n  " + evidence);
    }
  }
  for (column = 0; column < key_codec_.fields().size(); ++column) warn_if_key_may_be_text(scan_, column, warn);
  for (; column < first_value_; ++column) warn_if_ordered_as_text(scan_, column, "--order-by", warn);
}

void ApplyInput::read(shuffle::Shuffler& shuffler, int reader_count, Progress& progress) {
  std::vector<Reader> readers(reader_count);
  for (Reader& reader : readers) {
    reader.converted.resize(value_columns_);
    reader.column_has_null.resize(value_columns_);
  }
  parallel_for_on_workers(scan_.piece_count(), reader_count, [&](std::int64_t piece, int worker) {
    scan_.read(piece, [&](std::int64_t first_row, const arrow::ArrayVector& columns) {
      insert(first_row, columns, readers[worker], shuffler);
      progress.advance(columns.front()->length());
    });
  });

  for (const Reader& reader : readers) rows_with_nulls_ += reader.rows_with_nulls;
  for (std::size_t value = 0; value < value_columns_; ++value) {
    const std::string& name = scan_.fields()[first_value_ + value]->name();
    if (std::ranges::any_of(readers, [&](const Reader& reader) { return reader.column_has_null[value]; }) &&
        std::ranges::count(columns_with_nulls_, name) == 0) {
      columns_with_nulls_.push_back(name);
    }
  }
}

void ApplyInput::insert(std::int64_t first_row, const arrow::ArrayVector& columns, Reader& reader,
                        shuffle::Shuffler& shuffler) {
  const std::int64_t rows = columns.front()->length();
  const std::size_t key_columns = key_codec_.fields().size();
  key_codec_.encode(std::span(columns).first(key_columns), rows, reader.keys);
  order_codec_.encode(std::span(columns).first(first_value_).subspan(key_columns), rows, reader.order);

  reader.words.clear();
  reader.row_has_null.assign(rows, 0);
  for (std::size_t value = 0; value < value_columns_; ++value) {
    const arrow::Array& column = *columns[first_value_ + value];
    reader.words.push_back(table::as_doubles(column, reader.converted[value]));
    if (column.null_count() == 0) continue;
    reader.column_has_null[value] = true;
    for (std::int64_t row = 0; row < rows; ++row) {
      if (column.IsNull(row) && std::exchange(reader.row_has_null[row], 1) == 0) ++reader.rows_with_nulls;
    }
  }
  if (tagged_) {
    reader.tags.resize(rows);
    for (std::int64_t row = 0; row < rows; ++row) {
      reader.tags[row] = {static_cast<std::uint64_t>(first_row + row), drop_nulls_ && reader.row_has_null[row] != 0};
    }
    reader.words.push_back(reader.tags.data());
  }

  reader.partitions.resize(rows);
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::string_view key = reader.keys[row];
    reader.partitions[row] = table::partition_of(table::hash_key(key.data(), key.size()), partitions_);
  }
  const auto write_payloads = [&](std::size_t first, std::span<char* const> heads, std::span<char*> /*tails*/) {
    write_heads(reader.words, first, heads);
  };
  shuffler.insert({first_row, first_row + rows}, reader.partitions, {reader.keys, reader.order, {}, write_payloads});
}

}  // namespace fanfold::jobs
