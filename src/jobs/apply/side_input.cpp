#include "jobs/apply/side_input.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>

#include "base/error.h"
#include "jobs/apply/row_tag.h"
#include "table/keys/hash.h"

namespace fanfold::jobs {
namespace {

std::vector<std::string> order_columns(const SideTable& table, const arrow::FieldVector& order) {
  std::vector<std::string> names;
  for (const auto& field : order) {
    const std::optional<std::string> name = table.find_column(field->name());
    if (!name || table.holds_models()) return {};
    names.push_back(*name);
  }
  return names;
}

arrow::FieldVector some_fields(const table::Scan& scan, std::size_t first, std::size_t count) {
  const auto fields = std::span(scan.fields()).subspan(first, count);
  return {fields.begin(), fields.end()};
}

// As numbers, dates are days and timestamps are seconds, so the kinds cannot be mixed.
void require_like_times(const table::Scan& models, const std::string& column, const arrow::Field& time,
                        const std::string& path) {
  const auto kind_of = [](arrow::Type::type id) { return std::pair(arrow::is_date(id), id == arrow::Type::TIMESTAMP); };
  for (const auto& field : models.fields()) {
    if (field->name() != column || field->type()->num_fields() == 0 || time.type()->id() == arrow::Type::NA) continue;
    const arrow::DataType& stored = *field->type()->field(0)->type();
    if (kind_of(stored.id()) == kind_of(time.type()->id())) continue;
    fail<InputError>("--time: column `{}` is of type {}, but the models in `{}` were fitted on {}", time.name(),
                     time.type()->ToString(), path, stored.ToString());
  }
}

void append_size(std::string& record, std::size_t size) {
  if (size > UINT32_MAX) fail<InputError>("a row or a key is longer than 4 GiB");
  const auto stored = static_cast<shuffle::RecordLayout::Size>(size);
  record.append(reinterpret_cast<const char*>(&stored), sizeof stored);
}

void append_record(std::string& out, const shuffle::RecordLayout& layout, RowTag tag, std::string_view key,
                   std::string_view tail) {
  out.append(layout.head_bytes - sizeof tag, 0).append(reinterpret_cast<const char*>(&tag), sizeof tag);
  if (layout.key_width == table::kVariableWidth) append_size(out, key.size());
  out += key;
  out.append(layout.order_width == table::kVariableWidth ? sizeof(shuffle::RecordLayout::Size) : layout.order_width, 0);
  append_size(out, tail.size());
  out += tail;
}

}  // namespace

SideInput::SideInput(const Call& call, const SideTable& table, std::size_t side, const arrow::FieldVector& keys,
                     const arrow::FieldVector& order, bool is_time)
    : path_(table.path),
      side_(side),
      models_(table.holds_models() ? std::optional(ModelRows(call, table, side)) : std::nullopt),
      values_(call, side),
      order_names_(order_columns(table, order)),
      scan_(scan_needed_columns(table)),
      key_codec_(align(0, keys)),
      order_codec_(is_time && is_ordered() ? align(keys.size(), order)
                                           : some_fields(scan_, keys.size(), order_names_.size())) {
  models_ ? models_->check_types(scan_) : values_.check_types(scan_);
  if (const auto& continuation = call.continuation(); continuation && continuation->times.side == side) {
    require_like_times(scan_, continuation->times.parameter, *order.front(), path_);
  }
}

table::Scan SideInput::scan_needed_columns(const SideTable& table) const {
  std::vector<table::ColumnRequest> requests;
  for (const std::string& name : table.keys) requests.push_back({name, table::Reading::exact});
  for (const std::string& name : order_names_) requests.push_back({name, table::Reading::numeric});
  return table.dataset->scan(models_ ? models_->after(requests) : values_.after(requests));
}

arrow::FieldVector SideInput::align(std::size_t first, const arrow::FieldVector& fields) {
  arrow::FieldVector aligned;
  for (const auto& field : fields) {
    const std::string& evidence = scan_.evidence_of_text(first);
    const auto& type = scan_.fields()[first++]->type();
    const auto alignment = table::KeyAlignment::between(type, field->type());
    if (!alignment) {
      fail<InputError>("--with: column `{}` is of type {} in `{}`, which cannot be compared with the input's {}{}",
                       field->name(), type->ToString(), path_, field->type()->ToString(),
                       evidence.empty() ? "" : "\n  " + evidence);
    }
    aligned.push_back(field->WithType(alignments_.emplace_back(*alignment).type()));
  }
  return aligned;
}

void SideInput::pack_rows(const arrow::ArrayVector& columns, std::string& bytes, std::vector<std::size_t>& ends) const {
  const std::int64_t rows = columns.front()->length();
  const std::size_t key_columns = key_codec_.fields().size();
  const auto in_order = std::span(columns).subspan(key_columns, order_names_.size());
  arrow::ArrayVector order_columns(in_order.begin(), in_order.end());
  std::vector<char> too_fine(rows);
  if (alignments_.size() > key_columns) order_columns.front() = alignments_.back().align(in_order.front(), too_fine);
  table::EncodedKeys order;
  order_codec_.encode(order_columns, rows, order);

  std::vector<LargeVector<double>> scratch(values_.size());
  std::vector<const double*> values;
  for (const auto& column : std::span(columns).last(values_.size())) {
    values.push_back(values_.values_of(values.size(), *column, scratch[values.size()]));
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const double* column : values) bytes.append(reinterpret_cast<const char*>(column + row), sizeof(double));
    if (is_ordered()) bytes += order[row];
    ends.push_back(bytes.size());
  }
}

bool SideInput::is_whole(std::string_view tail) const {
  if (models_) return models_->is_whole(tail);
  return tail.size() >= values_.size() * sizeof(double) && (!is_ordered() || order_codec_.is_whole(order_in(tail)));
}

void SideInput::insert(std::int64_t first_label, const arrow::ArrayVector& columns, shuffle::Shuffler& shuffler) const {
  const std::int64_t rows = columns.front()->length();
  std::vector<char> has_no_group(rows);
  arrow::ArrayVector key_columns;
  for (std::size_t at = 0; at < key_codec_.fields().size(); ++at) {
    key_columns.push_back(alignments_[at].align(columns[at], has_no_group));
  }
  table::EncodedKeys keys;
  key_codec_.encode(key_columns, rows, keys);
  std::string tails;
  std::vector<std::size_t> ends{0};
  models_ ? models_->pack(columns, tails, ends) : pack_rows(columns, tails, ends);

  const shuffle::ShufflePlan& plan = shuffler.plan();
  std::string bytes;
  std::vector<std::uint32_t> partitions;
  for (std::int64_t row = 0; row < rows; ++row) {
    if (has_no_group[row] != 0) continue;
    const std::string_view key = keys[row];
    partitions.push_back(table::partition_of(table::hash_key(key.data(), key.size()), plan.partitions));
    append_record(bytes, plan.layout, {.table = side_ + 1}, key,
                  std::string_view(tails).substr(ends[row], ends[row + 1] - ends[row]));
  }
  std::vector<shuffle::Record> records;
  for (shuffle::Record next = bytes.data(); records.size() < partitions.size(); next = plan.layout.next(next)) {
    records.push_back(next);
  }
  shuffler.insert({first_label, first_label + rows}, partitions, records);
}

}  // namespace fanfold::jobs
