#include "jobs/apply/input.h"

#include <arrow/array/array_base.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "jobs/common/agreement.h"
#include "jobs/common/device_batch.h"
#include "jobs/common/job_setup.h"
#include "table/keys/placement.h"

namespace fanfold::jobs {
namespace {

static_assert(sizeof(RowTag) == sizeof(double));

std::vector<std::string> order_columns(const ApplyOptions& options) {
  return options.time.empty() ? options.order_by : std::vector{options.time};
}

std::vector<table::ColumnRequest> keys_and_order(const ApplyOptions& options) {
  std::vector<table::ColumnRequest> requests;
  for (const std::string& name : options.by) requests.push_back({name, table::Reading::exact});
  for (const std::string& name : order_columns(options)) requests.push_back({name, table::Reading::numeric});
  return requests;
}

arrow::FieldVector some_fields(const table::Scan& scan, std::size_t first, std::size_t count) {
  const auto fields = std::span(scan.fields()).subspan(first, count);
  return {fields.begin(), fields.end()};
}

constexpr std::size_t kWord = sizeof(double);

// With their count known, the columns' addresses stay in registers.
template <std::size_t kCount>
void write_words(std::span<const void* const> words, std::size_t first_word, std::size_t first_row,
                 std::span<char* const> heads) {
  std::array<const void*, kCount> columns{};
  std::ranges::copy(words.subspan(first_word, kCount), columns.begin());
  for (std::size_t offset = first_row * kWord; char* head : heads) {
#pragma GCC unroll 8
    for (std::size_t at = 0; at < kCount; ++at) {
      std::memcpy(head + ((first_word + at) * kWord), static_cast<const char*>(columns[at]) + offset, kWord);
    }
    offset += kWord;
  }
}

void write_heads(std::span<const void* const> words, std::size_t first_row, std::span<char* const> heads) {
  static constexpr std::array kWriters{write_words<1>, write_words<2>, write_words<3>, write_words<4>,
                                       write_words<5>, write_words<6>, write_words<7>, write_words<8>};
  for (std::size_t first = 0; first < words.size(); first += kWriters.size()) {
    kWriters[std::min(words.size() - first, kWriters.size()) - 1](words, first, first_row, heads);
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
  std::vector<std::size_t> tail_sizes;  // all 0
  std::vector<bool> column_has_null;
  std::int64_t rows_with_nulls = 0;
};

ApplyInput::ApplyInput(table::Dataset& dataset, std::span<const SideTable> sides, const Call& call,
                       const ApplyOptions& options, const table::Warn& warn)
    : values_(call, std::nullopt),
      scan_(dataset.scan(values_.after(keys_and_order(options)))),
      key_codec_(some_fields(scan_, 0, options.by.size())),
      order_codec_(some_fields(scan_, options.by.size(), order_columns(options).size())),
      first_value_(scan_.fields().size() - values_.size()),
      drop_nulls_(options.drop_nulls),
      tagged_(options.drop_nulls || !options.per_row.empty() || !sides.empty()),
      layout_{(values_.size() + (tagged_ ? 1 : 0)) * sizeof(double), key_codec_.width(), order_codec_.width(),
              sides.empty() ? 0 : table::kVariableWidth},
      fill_rules_(jobs::fill_rules(call, dataset, options)),
      column_has_null_(scan_.fields().size()) {
  values_.check_types(scan_);
  std::size_t column = 0;
  for (; column < options.by.size(); ++column) warn_if_key_may_be_text(scan_, column, warn);
  if (!options.time.empty()) time_axis_.emplace(scan_.fields()[column], options.every, scan_.evidence_of_text(column));
  for (; !time_axis_ && column < first_value_; ++column) warn_if_ordered_as_text(scan_, column, "--order-by", warn);

  for (const SideTable& side : sides) {
    sides_.emplace_back(call, side, sides_.size(), key_codec_.fields(), order_codec_.fields(), time_axis_.has_value());
  }
  for (const BoundMatrix& matrix : call.matrices()) cells_per_row_ += matrix.side ? 0 : call.width_of(matrix);
  partitions_ = count_partitions();
}

std::uint32_t ApplyInput::count_partitions() const {
  std::int64_t rows_as_large = rows_of_all_tables();
  for (const SideInput& side : sides_) {
    rows_as_large += static_cast<std::int64_t>(side.scan().decoded_bytes() / layout_.least_bytes());
  }
  return shuffle::cache_sized_partitions(rows_as_large, layout_);
}

std::int64_t ApplyInput::rows_of_all_tables() const {
  std::int64_t all = rows();
  for (const SideInput& side : sides_) all += side.scan().rows();
  return all;
}

ReadingShares ApplyInput::share_for_reading(const Budget& budget) const {
  const table::Scan* costliest = &scan_;
  for (const SideInput& side : sides_) {
    if (side.scan().reader_bytes() > costliest->reader_bytes()) costliest = &side.scan();
  }
  return jobs::share_for_reading(*costliest, budget, partitions_);
}

void ApplyInput::read(shuffle::Shuffler& shuffler, TableRank& rank, int reader_count) {
  std::int64_t first_label = 0;
  for (const SideInput& side : sides_) {
    rank.read_share(side.scan(), reader_count, [&](std::int64_t first_row, const auto& columns, int) {
      side.insert(first_label + first_row, columns, shuffler);
    });
    first_label += side.scan().rows();
  }

  std::vector<Reader> readers(reader_count);
  for (Reader& reader : readers) {
    reader.converted.resize(values_.size());
    reader.column_has_null.resize(column_has_null_.size());
  }
  rank.read_share(scan_, reader_count, [&](std::int64_t first_row, const auto& columns, int worker) {
    insert(first_row, columns, readers[worker], shuffler);
  });

  // Whether each column has any, and then the rows that do.
  std::vector<std::int64_t> nulls(column_has_null_.size() + 1);
  for (const Reader& reader : readers) {
    for (std::size_t at = 0; at < column_has_null_.size(); ++at) nulls[at] += reader.column_has_null[at] ? 1 : 0;
    nulls.back() += reader.rows_with_nulls;
  }
  add_up(rank.all(), nulls);
  for (std::size_t at = 0; at < column_has_null_.size(); ++at) column_has_null_[at] = nulls[at] > 0;
  rows_with_nulls_ = nulls.back();
}

bool ApplyInput::is_whole(shuffle::Record record) const {
  if (!key_codec_.is_whole(layout_.key(record))) return false;
  if (!is_from_side(record)) return true;
  const std::size_t side = tag(record).table - 1;
  return side < sides_.size() && sides_[side].is_whole(layout_.tail(record));
}

std::vector<std::string> ApplyInput::columns_with_nulls() const {
  std::vector<std::string> names;
  for (std::size_t column = 0; column < column_has_null_.size(); ++column) {
    const std::string& name = scan_.fields()[column]->name();
    if (column_has_null_[column] && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

// A null time cannot become NaN, so it only counts where it is dropped.
void ApplyInput::find_nulls(const arrow::ArrayVector& columns, Reader& reader) const {
  const std::int64_t rows = columns.front()->length();
  reader.row_has_null.assign(rows, 0);
  for (std::size_t at = first_value_ - (time_axis_ && drop_nulls_ ? 1 : 0); at < columns.size(); ++at) {
    const arrow::Array& column = *columns[at];
    if (column.null_count() == 0) continue;
    reader.column_has_null[at] = true;
    for (std::int64_t row = 0; row < rows; ++row) {
      if (column.IsNull(row) && std::exchange(reader.row_has_null[row], 1) == 0) ++reader.rows_with_nulls;
    }
  }
}

void ApplyInput::insert(std::int64_t first_row, const arrow::ArrayVector& columns, Reader& reader,
                        shuffle::Shuffler& shuffler) const {
  const std::int64_t rows = columns.front()->length();
  find_nulls(columns, reader);
  reader.words.clear();
  for (std::size_t value = 0; value < values_.size(); ++value) {
    reader.words.push_back(values_.values_of(value, *columns[first_value_ + value], reader.converted[value]));
  }
  if (tagged_) {
    reader.tags.resize(rows);
    for (std::int64_t row = 0; row < rows; ++row) {
      reader.tags[row] = {static_cast<std::uint64_t>(first_row + row), 0, drop_nulls_ && reader.row_has_null[row] != 0};
    }
    reader.words.push_back(reader.tags.data());
  }

  const auto keys = std::span(columns).first(key_codec_.fields().size());
  const auto order = std::span(columns).first(first_value_).subspan(keys.size());
  const std::int64_t label = rows_of_all_tables() - scan_.rows() + first_row;
  if (shuffler.plan().device != nullptr) {
    DeviceBatch batch(rows);
    batch.set_key(keys);
    batch.place_by_key(partitions_);
    batch.set_order(order);
    batch.set_payload_of_words(reader.words);
    shuffler.insert({label, label + rows}, batch.batch());
    return;
  }

  key_codec_.encode(keys, rows, reader.keys);
  order_codec_.encode(order, rows, reader.order);
  reader.partitions.resize(rows);
  table::place_encoded(reader.keys, partitions_, reader.partitions);
  const auto write_payloads = [&](std::size_t first, std::span<char* const> heads, std::span<char*> /*tails*/) {
    write_heads(reader.words, first, heads);
  };
  reader.tail_sizes.resize(sides_.empty() ? 0 : rows);
  shuffler.insert({label, label + rows}, reader.partitions,
                  {reader.keys, reader.order, reader.tail_sizes, write_payloads});
}

}  // namespace fanfold::jobs
