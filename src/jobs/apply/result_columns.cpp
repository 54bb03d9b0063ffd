#include "jobs/apply/result_columns.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>

#include <algorithm>
#include <optional>

#include "base/utf8.h"
#include "jobs/common/saved_work.h"
#include "matrix/canonical_nan.h"
#include "matrix/convert.h"
#include "table/status.h"

namespace fanfold::jobs {
namespace {

using table::check;
using table::checked;

// A matrix must fit a column of matrices, and a string one of strings, in which any scalar can be written.
const Returned* returned_at(const GroupResult& result, std::size_t output, Kind column) {
  if (result.returned == nullptr) return nullptr;
  const Kind kind = result.returned[output].kind;
  if (kind != column && (kind == Kind::matrix || kind == Kind::string || column == Kind::matrix))
    refuse_damaged_result();
  return result.returned + output;
}

// `value_at` gives an optional for each result.
template <class Builder, class ValueAt>
ResultColumn column_of(std::string name, const ValueAt& value_at) {
  return {arrow::field(std::move(name), Builder().type()), [value_at](std::span<const GroupResult> results) {
            Builder builder;
            check(builder.Reserve(std::ssize(results)));
            for (const GroupResult& result : results) {
              const auto value = value_at(result);
              if (!value) {
                builder.UnsafeAppendNull();
              } else if constexpr (std::is_same_v<Builder, arrow::StringBuilder>) {
                check(builder.Append(*value));
              } else {
                builder.UnsafeAppend(*value);
              }
            }
            return checked(builder.Finish());
          }};
}

template <class Builder, class Convert>
ResultColumn converted_column(std::string name, std::size_t output, Kind kind, Convert convert) {
  return column_of<Builder>(std::move(name), [=](const GroupResult& result) {
    const Returned* returned = returned_at(result, output, kind);
    return returned != nullptr ? std::optional(convert(*returned)) : std::nullopt;
  });
}

std::string text_of(const Returned& value) {
  switch (value.kind) {
    case Kind::string: return valid_text(value.string());
    case Kind::real: return to_text(Value(value.real()));
    case Kind::boolean: return to_text(Value(value.integer() != 0));
    default: return to_text(Value(value.integer()));
  }
}

template <class TimeAt>
ResultColumn column_of_times(const std::string& name, const TimeAxis& axis, TimeAt time_at) {
  return {axis.field->WithName(name), [&axis, time_at](std::span<const GroupResult> results) {
            std::vector<std::optional<std::int64_t>> times(results.size());
            std::ranges::transform(results, times.begin(), time_at);
            return axis.array_of(times);
          }};
}

}  // namespace

ResultColumn scalar_column(std::string name, std::size_t output, Kind kind) {
  switch (kind) {
    case Kind::boolean:
      return converted_column<arrow::BooleanBuilder>(std::move(name), output, kind,
                                                     [](const Returned& value) { return value.integer() != 0; });
    case Kind::integer:
      return converted_column<arrow::Int64Builder>(std::move(name), output, kind,
                                                   [](const Returned& value) { return value.integer(); });
    case Kind::string: return converted_column<arrow::StringBuilder>(std::move(name), output, kind, text_of);
    default:
      return converted_column<arrow::DoubleBuilder>(std::move(name), output, kind, [](const Returned& value) {
        return value.kind == Kind::real ? canonical(value.real()) : static_cast<double>(value.integer());
      });
  }
}

ResultColumn list_column(std::string name, std::size_t output) {
  return {arrow::field(std::move(name), arrow::list(arrow::float64())), [output](std::span<const GroupResult> results) {
            const auto cells = std::make_shared<arrow::DoubleBuilder>();
            arrow::ListBuilder lists(arrow::default_memory_pool(), cells);
            for (const GroupResult& result : results) {
              const Returned* matrix = returned_at(result, output, Kind::matrix);
              check(lists.Append(matrix != nullptr));
              if (matrix == nullptr) continue;
              const Index size = matrix->rows * matrix->cols;
              check(cells->Reserve(size));
              for (Index at = 0; at < size; ++at) {
                const double cell = matrix->cell(at);
                is_null_cell(cell) ? cells->UnsafeAppendNull() : cells->UnsafeAppend(canonical(cell));
              }
            }
            return checked(lists.Finish());
          }};
}

ResultColumn cell_column(std::string name, std::size_t output, Index row, Index col) {
  return column_of<arrow::DoubleBuilder>(std::move(name), [=](const GroupResult& result) {
    const Returned* matrix = returned_at(result, output, Kind::matrix);
    const bool has_cell = matrix != nullptr && row < matrix->rows && col < matrix->cols;
    const double cell = has_cell ? matrix->cell((row * matrix->cols) + col) : kNullCell;
    return is_null_cell(cell) ? std::nullopt : std::optional(canonical(cell));
  });
}

ResultColumn column_counts_column(std::string name, std::vector<std::string> names, std::vector<std::size_t> outputs) {
  std::vector<ResultColumn> members;
  arrow::FieldVector fields;
  for (std::size_t at = 0; at < names.size(); ++at) {
    members.push_back(converted_column<arrow::Int64Builder>(std::move(names[at]), outputs[at], Kind::matrix,
                                                            [](const Returned& matrix) { return matrix.cols; }));
    fields.push_back(members.back().field);
  }
  return {arrow::field(std::move(name), arrow::struct_(fields)),
          [members, fields](std::span<const GroupResult> results) -> std::shared_ptr<arrow::Array> {
            arrow::ArrayVector counts;
            for (const ResultColumn& member : members) counts.push_back(member.build(results));
            // The members are null together, in the groups that failed.
            return checked(arrow::StructArray::Make(counts, fields, counts.front()->null_bitmap()));
          }};
}

ResultColumn position_column(std::string name) {
  return column_of<arrow::Int64Builder>(std::move(name), [](const GroupResult& result) {
    if (!is_count(result.number)) refuse_damaged_result();
    return result.failed ? std::nullopt : std::optional(result.number + 1);
  });
}

ResultColumn term_column(std::string name, std::vector<std::string> terms) {
  return column_of<arrow::StringBuilder>(std::move(name), [terms = std::move(terms)](const GroupResult& result) {
    if (!result.failed && static_cast<std::size_t>(result.number) >= terms.size()) refuse_damaged_result();
    return result.failed ? std::nullopt : std::optional<std::string_view>(terms[result.number]);
  });
}

ResultColumn time_column(const TimeAxis& axis) {
  return column_of_times(axis.field->name(), axis, [](const GroupResult& result) {
    return result.failed ? std::nullopt : std::optional(result.number);
  });
}

ResultColumn future_time_column(const std::string& name, const TimeAxis& axis, Index step) {
  return column_of_times(name, axis, [step](const GroupResult& result) {
    return step < result.times.rows ? std::optional(result.times.word<std::int64_t>(step)) : std::nullopt;
  });
}

ResultColumn future_times_column(const TimeAxis& axis) {
  const auto type = arrow::list(axis.field->type());
  return {axis.field->WithType(type),
          [&axis, type](std::span<const GroupResult> results) -> std::shared_ptr<arrow::Array> {
            std::vector<std::optional<std::int64_t>> times;
            arrow::Int32Builder offsets;
            for (const GroupResult& result : results) {
              check(result.failed ? offsets.AppendNull() : offsets.Append(static_cast<std::int32_t>(times.size())));
              for (Index step = 0; step < result.times.rows; ++step)
                times.emplace_back(result.times.word<std::int64_t>(step));
            }
            check(offsets.Append(static_cast<std::int32_t>(times.size())));
            return checked(arrow::ListArray::FromArrays(type, *checked(offsets.Finish()), *axis.array_of(times)));
          }};
}

ResultColumn row_count_column(std::string name) {
  return column_of<arrow::Int64Builder>(std::move(name),
                                        [](const GroupResult& result) { return std::optional(result.number); });
}

ResultColumn error_column(std::string name) {
  const ResultColumn errors = column_of<arrow::StringBuilder>(std::move(name), [](const GroupResult& result) {
    return result.failed ? std::optional(valid_text(result.error)) : std::nullopt;
  });
  return {errors.field, [errors](std::span<const GroupResult> results) {
            if (std::ranges::any_of(results, &GroupResult::failed)) return errors.build(results);
            return checked(arrow::MakeArrayOfNull(arrow::utf8(), std::ssize(results)));
          }};
}

}  // namespace fanfold::jobs
