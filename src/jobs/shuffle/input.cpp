#include "jobs/shuffle/input.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/memory.h"
#include "jobs/common/budget.h"
#include "jobs/common/device_batch.h"
#include "jobs/common/job_setup.h"
#include "table/cell_text.h"

namespace fanfold::jobs {
namespace {

template <class T>
std::vector<T> pick(const std::vector<T>& all, std::span<const std::size_t> positions) {
  std::vector<T> picked;
  for (const std::size_t position : positions) picked.push_back(all[position]);
  return picked;
}

table::HashMode hash_mode(const std::string& name) {
  if (name == "fanfold") return table::HashMode::fanfold;
  if (name == "spark") return table::HashMode::spark;
  if (name == "iceberg") return table::HashMode::iceberg;
  fail<InputError>("--hash takes fanfold, spark or iceberg, but was given `{}`", name);
}

// Files of about a row group each, unless rows are very wide. Folders per key use partitions only to share the work.
std::uint32_t partition_count(const table::Scan& scan, const ShuffleOptions& options) {
  constexpr std::uint64_t kRowsEach = std::uint64_t{1} << 20;
  constexpr std::uint64_t kBytesEach = 1024 * kMiB;
  constexpr std::uint64_t kMost = 4096;
  if (options.partitions > 0) return options.partitions;
  const std::uint64_t wanted =
      std::max({(scan.rows() + kRowsEach - 1) / kRowsEach, (scan.decoded_bytes() / kBytesEach) + 1,
                std::uint64_t{options.hive ? 64U : 1U}});
  return static_cast<std::uint32_t>(std::bit_ceil(std::min(wanted, kMost)));
}

}  // namespace

struct alignas(64) ShuffleInput::Reader {
  explicit Reader(const table::RowCodec& codec) : packer(codec) {}

  table::RowPacker packer;
  table::EncodedKeys keys;
  table::EncodedKeys order;
  LargeVector<std::uint32_t> partitions;
};

ShuffleInput::Uses ShuffleInput::find_uses(const table::Dataset& dataset, const ShuffleOptions& options) {
  Uses uses;
  const auto position_of = [&](const std::string& name) -> std::size_t {
    const auto found = std::ranges::find(uses.scanned, name, &table::ColumnRequest::name);
    if (found != uses.scanned.end()) return found - uses.scanned.begin();
    uses.scanned.push_back({name, table::Reading::exact});
    return uses.scanned.size() - 1;
  };
  const auto order_by = [&](std::size_t position, bool descending) {
    uses.order.push_back(position);
    uses.descending.push_back(descending);
  };

  const std::vector<std::string> keys = columns_named(dataset, options.by, "--by");
  for (const std::string& name : keys) {
    uses.keys.push_back(position_of(name));
    if (options.sort || options.hive) order_by(uses.keys.back(), false);
  }
  for (const auto& [name, descending] : options.sort_by) {
    const std::size_t position = position_of(dataset.column_named(name, "--sort-by"));
    if (options.sort && !options.hive && descending && std::ranges::count(uses.keys, position) > 0) {
      fail<InputError>("--sort puts `{}` in ascending order, and --sort-by in descending; leave --sort out", name);
    }
    if (std::ranges::count(uses.order, position) == 0) order_by(position, descending);
  }

  const auto kept =
      options.columns.empty() ? dataset.column_names() : columns_named(dataset, options.columns, "--columns");
  uses.keeps_all = kept.size() == dataset.column_names().size() && !options.hive;
  for (const std::string& name : kept) {
    if (!options.hive || std::ranges::count(keys, name) == 0) uses.payload.push_back(position_of(name));
  }
  if (uses.payload.empty())
    fail<InputError>("--hive puts the keys in the folders' names, which leaves no column to write");
  return uses;
}

ShuffleInput::ShuffleInput(table::Dataset& dataset, const ShuffleOptions& options, const table::Warn& warn)
    : options_(options),
      uses_(find_uses(dataset, options)),
      scan_(dataset.scan(uses_.scanned)),
      placement_(hash_mode(options.hash), pick(scan_.fields(), uses_.keys), partition_count(scan_, options)),
      key_codec_(options.hive || placement_.needs_encoded_keys() ? pick(scan_.fields(), uses_.keys)
                                                                 : arrow::FieldVector()),
      order_codec_(pick(scan_.fields(), uses_.order), uses_.descending),
      packed_(columns_to_pack()),
      row_codec_(pick(scan_.fields(), packed_)),
      layout_{row_codec_.head_bytes(), options.hive ? key_codec_.width() : 0, order_codec_.width(),
              row_codec_.has_tail() ? table::kVariableWidth : 0} {
  for (const std::size_t column : uses_.keys) warn_if_key_may_be_text(scan_, column, warn);
  for (const std::size_t column : uses_.order) {
    const bool is_key = std::ranges::count(uses_.keys, column) > 0;
    if (is_key ? !options.hive && scan_.is_ambiguous(column) : table::is_text(*scan_.fields()[column]->type())) {
      warn_if_ordered_as_text(scan_, column, is_key && options.sort ? "--sort" : "--sort-by", warn);
    }
  }
}

// A key has one zero and one NaN for all.
std::vector<std::size_t> ShuffleInput::columns_to_pack() const {
  const auto is_exact = [](const auto& field) {
    return arrow::is_integer(field->type()->id()) || arrow::is_date(field->type()->id()) ||
           field->type()->id() == arrow::Type::TIMESTAMP || arrow::is_base_binary_like(field->type()->id());
  };
  std::vector<std::size_t> packed = uses_.payload;
  if (std::ranges::all_of(order_codec_.fields(), is_exact) && std::ranges::count(uses_.descending, true) == 0) {
    std::erase_if(packed, [&](std::size_t column) { return std::ranges::count(uses_.order, column) > 0; });
  }
  return packed;
}

arrow::ArrayVector ShuffleInput::columns_of(std::span<const shuffle::Record> records) const {
  const shuffle::RecordLayout layout = layout_;
  arrow::ArrayVector scanned(uses_.scanned.size());
  const auto put = [&](arrow::ArrayVector columns, std::span<const std::size_t> positions) {
    for (std::size_t at = 0; at < columns.size(); ++at) scanned[positions[at]] = std::move(columns[at]);
  };
  LargeVector<const char*> tails(layout.tail_width != 0 ? records.size() : 0);
  for (std::size_t row = 0; row < tails.size(); ++row) tails[row] = layout.tail(records[row]).begin();
  put(row_codec_.unpack(records, tails), packed_);
  if (packed_.size() < uses_.payload.size()) {
    std::vector<std::string_view> keys(records.size());
    std::ranges::transform(records, keys.begin(), [&](shuffle::Record record) { return layout.order(record); });
    put(order_codec_.decode(keys), uses_.order);
  }
  return pick(scanned, uses_.payload);
}

// An order key that gives no column back is only ever compared.
bool ShuffleInput::is_whole(shuffle::Record record) const {
  return (!options_.hive || key_codec_.is_whole(layout_.key(record))) &&
         (packed_.size() == uses_.payload.size() || order_codec_.is_whole(layout_.order(record))) &&
         row_codec_.is_whole(record, layout_.tail(record));
}

table::TableLayout ShuffleInput::table_layout(std::size_t memory) const {
  // What other programs note about a table may speak of any of its columns.
  table::TableLayout layout{
      .schema = arrow::schema(pick(scan_.fields(), uses_.payload), uses_.keeps_all ? scan_.metadata() : nullptr),
      .row_group_bytes = row_group_bytes(memory, uses_.payload.size())};
  for (std::size_t at = options_.hive ? uses_.keys.size() : 0; at < uses_.order.size(); ++at) {
    const auto written = std::ranges::find(uses_.payload, uses_.order[at]);
    if (written == uses_.payload.end()) break;
    layout.sorted_by.push_back({static_cast<int>(written - uses_.payload.begin()), uses_.descending[at]});
  }
  return layout;
}

JobFacts ShuffleInput::facts() const {
  const auto names = [&](std::span<const std::size_t> positions, const std::vector<bool>& descending = {}) {
    std::vector<std::string> list;
    for (std::size_t at = 0; at < positions.size(); ++at) {
      list.push_back(uses_.scanned[positions[at]].name + (at < descending.size() && descending[at] ? ":desc" : ""));
    }
    return fact_of(list);
  };
  return {{"the command", "shuffle"},
          {"--by", names(uses_.keys)},
          {"--hash", options_.hash},
          {"--hive", options_.hive ? "on" : "off"},
          {"--partitions", std::to_string(partition_count(scan_, options_))},
          {"--sort or --sort-by", names(uses_.order, uses_.descending)},
          {"--columns", names(uses_.payload)}};
}

void ShuffleInput::read(shuffle::Shuffler& shuffler, TableRank& rank, int readers) const {
  std::vector<std::unique_ptr<Reader>> all(readers);
  rank.read_share(scan_, readers, [&](std::int64_t first_row, const arrow::ArrayVector& columns, int worker) {
    if (!all[worker]) all[worker] = std::make_unique<Reader>(row_codec_);
    insert(first_row, columns, *all[worker], shuffler);
  });
}

void ShuffleInput::insert(std::int64_t first_row, const arrow::ArrayVector& columns, Reader& reader,
                          shuffle::Shuffler& shuffler) const {
  const std::int64_t rows = columns.front()->length();
  const arrow::ArrayVector keys = pick(columns, uses_.keys);
  const arrow::ArrayVector payload = pick(columns, packed_);
  if (shuffler.plan().device != nullptr) {
    DeviceBatch batch(rows);
    batch.place_by(placement_, keys);
    if (options_.hive) batch.set_key(keys);
    batch.set_order(pick(columns, uses_.order), uses_.descending);
    batch.set_payload(payload);
    shuffler.insert({first_row, first_row + rows}, batch.batch());
    return;
  }

  key_codec_.encode(keys, rows, reader.keys);
  const bool order_is_key =
      uses_.order == uses_.keys && !key_codec_.fields().empty() && std::ranges::count(uses_.descending, true) == 0;
  if (!order_is_key) order_codec_.encode(pick(columns, uses_.order), rows, reader.order);
  reader.partitions.resize(rows);
  placement_.place(keys, reader.keys, reader.partitions);

  reader.packer.begin(payload, rows);
  const auto write_payloads = [&](std::size_t first, std::span<char* const> heads, std::span<char*> tails) {
    reader.packer.write(first, heads, tails);
  };
  shuffler.insert({first_row, first_row + rows}, reader.partitions,
                  {reader.keys, order_is_key ? reader.keys : reader.order, reader.packer.tail_sizes(), write_payloads});
}

}  // namespace fanfold::jobs
