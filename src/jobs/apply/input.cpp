#include "jobs/apply/input.h"

#include <arrow/array/array_base.h>

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "table/cell_text.h"
#include "table/numbers.h"

namespace fanfold::jobs {
namespace {

static_assert(sizeof(PartitionedInput::RowTag) == shuffle::RecordLayout::kWordBytes);

table::Scan scan_needed_columns(table::Dataset& dataset, const Call& call, const ApplyOptions& options) {
  std::vector<table::ColumnRequest> requests;
  const auto request = [&](const std::vector<std::string>& names, table::Reading reading, const std::string& asker) {
    for (const std::string& name : names) {
      requests.push_back({dataset.column_named(name, asker), reading});
    }
  };
  request(options.by, table::Reading::exact, "--by");
  request(options.order_by, table::Reading::numeric, "--order-by");
  for (const auto& matrix : call.matrices())
    request(matrix.columns, table::Reading::numeric, "--arg " + matrix.parameter);
  return dataset.scan(requests);
}

arrow::FieldVector some_fields(const table::Scan& scan, std::size_t first, std::size_t count) {
  const auto fields = std::span(scan.fields()).subspan(first, count);
  return {fields.begin(), fields.end()};
}

shuffle::Partitioner partitioner_for(std::int64_t rows, const shuffle::RecordLayout& layout) {
  return {layout, shuffle::cache_sized_partitions(rows, layout)};
}

}  // namespace

// One thread's buffers and counts.
struct alignas(64) PartitionedInput::Reader {
  table::EncodedKeys keys;
  table::EncodedKeys order;
  std::vector<LargeVector<double>> converted;  // by value column
  std::vector<const void*> words;
  std::vector<char> row_has_null;
  LargeVector<RowTag> tags;
  std::vector<bool> column_has_null;
  std::int64_t rows_with_nulls = 0;
};

PartitionedInput::PartitionedInput(table::Dataset& dataset, const Call& call, const ApplyOptions& options,
                                   const table::Warn& warn)
    : scan_(scan_needed_columns(dataset, call, options)),
      key_codec_(some_fields(scan_, 0, options.by.size())),
      order_codec_(some_fields(scan_, options.by.size(), options.order_by.size())),
      first_value_(options.by.size() + options.order_by.size()),
      value_columns_(scan_.fields().size() - first_value_),
      drop_nulls_(options.drop_nulls),
      tagged_(options.drop_nulls || !options.per_row.empty()),
      partitioner_(
          partitioner_for(rows(), {value_columns_ + (tagged_ ? 1 : 0), key_codec_.width(), order_codec_.width()})) {
  check_types(call, warn);
}

void PartitionedInput::check_types(const Call& call, const table::Warn& warn) const {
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
  for (column = 0; column < key_codec_.fields().size(); ++column) {
    const arrow::Field& key = *scan_.fields()[column];
    if (const std::string& evidence = scan_.evidence_of_text(column);
        !evidence.empty() && !table::is_text(*key.type())) {
      warn(text(
          "--by: column `{0}` is read as numbers, so 1.10 and 1.1 are one key ({1}); --text {0} keeps spellings apart",
          key.name(), evidence));
    }
  }
  // Dates or numbers that were not recognised would be put in a wrong order that nothing else would reveal.
  for (column = key_codec_.fields().size(); column < first_value_; ++column) {
    if (const std::string& evidence = scan_.evidence_of_text(column); !evidence.empty()) {
      warn(text("--order-by: column `{}` is text, so it is ordered letter by letter ({})",
                scan_.fields()[column]->name(), evidence));
    }
  }
}

void PartitionedInput::read(Progress& progress) {
  std::vector<Reader> readers(thread_count());
  for (Reader& reader : readers) {
    reader.converted.resize(value_columns_);
    reader.column_has_null.resize(value_columns_);
  }
  progress.begin("reading", rows());
  parallel_for_in_order(scan_.piece_count(), [&](std::int64_t piece) {
    scan_.read(piece, [&](std::int64_t first_row, const arrow::ArrayVector& columns) {
      insert(first_row, columns, readers[thread_index()]);
      progress.advance(columns.front()->length());
    });
  });
  partitioner_.finish_input();

  for (const Reader& reader : readers) rows_with_nulls_ += reader.rows_with_nulls;
  for (std::size_t value = 0; value < value_columns_; ++value) {
    const std::string& name = scan_.fields()[first_value_ + value]->name();
    if (std::ranges::any_of(readers, [&](const Reader& reader) { return reader.column_has_null[value]; }) &&
        std::ranges::count(columns_with_nulls_, name) == 0) {
      columns_with_nulls_.push_back(name);
    }
  }
}

void PartitionedInput::insert(std::int64_t first_row, const arrow::ArrayVector& columns, Reader& reader) {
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
  partitioner_.insert({first_row, static_cast<std::size_t>(rows), reader.words, reader.keys, reader.order});
}

}  // namespace fanfold::jobs
