#include "python/trace_tables.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/table_builder.h>
#include <arrow/type.h>

#include <array>
#include <optional>

#include "table/status.h"
#include "trace/report/time_order.h"
#include "trace/report/wording.h"

namespace fanfold::python {
namespace {

using arrow::field;
using table::check;
using table::checked;
using trace::in_seconds;

// Takes cells row by row, each of its column's type.
class RowBuilder {
 public:
  explicit RowBuilder(const arrow::FieldVector& fields)
      : rows_{arrow::schema(fields)},
        builder_(checked(arrow::RecordBatchBuilder::Make(rows_.schema, arrow::default_memory_pool()))) {}

  template <class... Cells>
  void add(const Cells&... cells) {
    (add_cell(cells), ...);
  }

  Rows finish() && {
    if (count_ > 0) flush();
    return std::move(rows_);
  }

 private:
  static constexpr int kBatchRows = 1 << 16;

  void add_cell(std::nullopt_t /*null*/) { advance(builder_->GetField(column_)->AppendNull()); }
  void add_cell(bool cell) { advance(next<arrow::BooleanBuilder>().Append(cell)); }
  void add_cell(int cell) { add_cell(std::int64_t{cell}); }
  void add_cell(std::int64_t cell) { advance(next<arrow::Int64Builder>().Append(cell)); }
  void add_cell(double cell) { advance(next<arrow::DoubleBuilder>().Append(cell)); }
  void add_cell(std::string_view cell) { advance(next<arrow::StringBuilder>().Append(cell)); }
  template <class Cell>
  void add_cell(const std::optional<Cell>& cell) {
    cell ? add_cell(*cell) : add_cell(std::nullopt);
  }

  template <class Builder>
  Builder& next() {
    return *builder_->GetFieldAs<Builder>(column_);
  }

  void advance(const arrow::Status& appended) {
    check(appended);
    if (++column_ < builder_->num_fields()) return;
    column_ = 0;
    if (++count_ == kBatchRows) flush();
  }

  void flush() {
    rows_.batches.push_back(checked(builder_->Flush()));
    count_ = 0;
  }

  Rows rows_;
  std::unique_ptr<arrow::RecordBatchBuilder> builder_;
  int column_ = 0;
  int count_ = 0;
};

arrow::FieldVector with_place(arrow::FieldVector fields) {
  fields.insert(fields.end(),
                {field("role", arrow::utf8()), field("rank", arrow::int64()), field("restart", arrow::int64()),
                 field("thread", arrow::int64()), field("thread_role", arrow::utf8())});
  return fields;
}

void add_place(RowBuilder& rows, const trace::Process& process, std::uint32_t thread) {
  rows.add(process.role, process.rank, process.restart, process.threads[thread].id, process.threads[thread].role);
}

bool is_type(nb::handle type, PyTypeObject& wanted) { return type.ptr() == reinterpret_cast<PyObject*>(&wanted); }

}  // namespace

Rows events_of(const trace::Analysis& analysis) {
  constexpr std::array<std::string_view, 5> kKinds{"begin", "end", "point", "counter", "gap"};
  RowBuilder rows(with_place({field("time", arrow::float64()), field("kind", arrow::utf8()),
                              field("name", arrow::utf8()), field("parameter", arrow::int64())}));
  for (const trace::Process& process : analysis.trace.processes) {
    std::vector<std::span<const trace::Event>> threads;
    for (const trace::Thread& thread : process.threads) threads.emplace_back(thread.events);
    trace::in_time_order(std::move(threads), [&](const trace::Event& event, std::uint32_t thread) {
      rows.add(in_seconds(event.time), kKinds[static_cast<std::size_t>(event.kind)]);
      if (event.kind == trace::Event::Kind::gap) {
        rows.add(std::nullopt, std::nullopt);
      } else {
        rows.add(analysis.trace.names[event.name].text, event.parameter);
      }
      add_place(rows, process, thread);
    });
  }
  return std::move(rows).finish();
}

Rows regions_of(const trace::Analysis& analysis) {
  RowBuilder rows(
      with_place({field("name", arrow::utf8()), field("start", arrow::float64()), field("end", arrow::float64()),
                  field("seconds", arrow::float64()), field("parameter_open", arrow::int64()),
                  field("parameter_close", arrow::int64()), field("unfinished", arrow::boolean())}));
  for (std::size_t process = 0; process < analysis.regions.size(); ++process) {
    for (const trace::Region& region : analysis.regions[process]) {
      rows.add(analysis.trace.names[region.name].text, in_seconds(region.start), in_seconds(region.end),
               in_seconds(region.length()), region.parameter_open,
               region.is_finished ? std::optional(region.parameter_close) : std::nullopt, !region.is_finished);
      add_place(rows, analysis.trace.processes[process], region.thread);
    }
  }
  return std::move(rows).finish();
}

Rows rows_of_records(const nb::dict& columns, const nb::list& records) {
  arrow::FieldVector fields;
  for (const auto [name, type] : columns) {
    std::shared_ptr<arrow::DataType> chosen = arrow::utf8();
    if (is_type(type, PyLong_Type)) chosen = arrow::int64();
    if (is_type(type, PyFloat_Type)) chosen = arrow::float64();
    if (is_type(type, PyBool_Type)) chosen = arrow::boolean();
    fields.push_back(field(nb::cast<std::string>(name), chosen));
  }
  RowBuilder rows(fields);
  for (const nb::handle record : records) {
    for (const auto& column : fields) {
      const nb::object cell = record[column->name().c_str()];
      switch (cell.is_none() ? arrow::Type::NA : column->type()->id()) {
        case arrow::Type::NA: rows.add(std::nullopt); break;
        case arrow::Type::INT64: rows.add(nb::cast<std::int64_t>(cell)); break;
        case arrow::Type::DOUBLE: rows.add(nb::cast<double>(cell)); break;
        case arrow::Type::BOOL: rows.add(nb::cast<bool>(cell)); break;
        default: rows.add(nb::cast<std::string>(cell));
      }
    }
  }
  return std::move(rows).finish();
}

}  // namespace fanfold::python
