#include "jobs/apply/model_rows.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/util.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "jobs/apply/group_fault.h"
#include "jobs/apply/group_result.h"
#include "table/array_access.h"
#include "table/cell_text.h"
#include "table/numbers.h"

namespace fanfold::jobs {
namespace {

constexpr char kUsable = 0;
constexpr char kUnusable = 1;

template <class T>
void put(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

bool is_list(const arrow::DataType& type) { return arrow::is_list(type.id()) || arrow::is_list_view(type.id()); }

// A slice of a list column still has the items of the whole.
table::RowRange all_items(const arrow::ArrayData& lists) {
  std::int64_t first = lists.child_data.front()->length;
  std::int64_t end = 0;
  for (std::int64_t row = 0; row < lists.length; ++row) {
    const table::RowRange items = table::list_items(lists, row);
    if (items.count == 0 || lists.IsNull(row)) continue;
    first = std::min(first, items.first);
    end = std::max(end, items.first + items.count);
  }
  return {std::min(first, end), std::max<std::int64_t>(end - first, 0)};
}

}  // namespace

// A batch of one argument's column.
struct ModelRows::Cells {
  const StoredArgument& argument;
  const arrow::Array& column;
  std::vector<double> values;  // of the column, or of its lists' items
  std::vector<double> widths;  // by row, or empty if the file has none
  std::int64_t first_item = 0;
};

ModelRows::ModelRows(const Call& call, const SideTable& table, std::size_t side)
    : path_(table.path), has_shapes_(table.has_column("_cols")), has_errors_(table.has_column("_error")) {
  std::ranges::copy_if(call.stored(), std::back_inserter(arguments_),
                       [&](const StoredArgument& argument) { return argument.side == side; });
  if (call.continuation() && call.continuation()->times.side == side) arguments_.push_back(call.continuation()->times);
}

std::size_t ModelRows::column_count() const {
  return arguments_.size() + (has_shapes_ ? 1 : 0) + (has_errors_ ? 1 : 0);
}

std::vector<table::ColumnRequest> ModelRows::after(std::vector<table::ColumnRequest> requests) const {
  for (const StoredArgument& argument : arguments_) requests.push_back({argument.parameter, table::Reading::numeric});
  if (has_shapes_) requests.push_back({"_cols", table::Reading::exact});
  if (has_errors_) requests.push_back({"_error", table::Reading::exact});
  return requests;
}

void ModelRows::check_types(const table::Scan& scan) const {
  std::size_t at = scan.fields().size() - column_count();
  for (const StoredArgument& argument : arguments_) {
    const arrow::DataType& type = *scan.fields()[at]->type();
    const std::string& evidence = scan.evidence_of_text(at++);
    if (table::holds_numbers(argument.is_matrix && is_list(type) ? *type.field(0)->type() : type)) continue;
    fail<InputError>("--with: column `{}` of `{}` is of type {}, but that parameter takes {}{}", argument.parameter,
                     path_, type.ToString(), argument.is_matrix ? "a list of numbers" : "a number",
                     evidence.empty() ? "" : "\n  " + evidence);
  }
  if (!has_shapes_) return;
  const arrow::DataType& shapes = *scan.fields()[at]->type();
  const auto is_count = [](const auto& member) { return table::holds_numbers(*member->type()); };
  if (shapes.id() != arrow::Type::STRUCT || !std::ranges::all_of(shapes.fields(), is_count)) {
    fail<InputError>("--with: column `_cols` of `{}` is of type {}, not a struct of column counts", path_,
                     shapes.ToString());
  }
}

ModelRows::Cells ModelRows::cells_of(const StoredArgument& argument, const arrow::Array& column,
                                     const arrow::Array* shapes) const {
  const auto numbers_in = [](const arrow::Array& array) {
    LargeVector<double> scratch;
    const double* first = table::as_doubles(array, scratch);
    std::vector<double> numbers(first, first + array.length());
    for (std::int64_t at = 0; array.null_count() > 0 && at < array.length(); ++at) {
      if (array.IsNull(at)) numbers[at] = kNullCell;
    }
    return numbers;
  };
  Cells cells{argument, column};
  if (is_list(*column.type())) {
    const table::RowRange items = all_items(*column.data());
    cells.first_item = items.first;
    cells.values = numbers_in(*arrow::MakeArray(column.data()->child_data.front()->Slice(items.first, items.count)));
  } else {
    cells.values = numbers_in(column);
  }
  if (shapes == nullptr) return cells;
  const auto widths = static_cast<const arrow::StructArray&>(*shapes).GetFieldByName(argument.parameter);
  if (widths) cells.widths = numbers_in(*widths);
  return cells;
}

void ModelRows::pack_matrix(const Cells& cells, std::int64_t row, std::string& bytes) const {
  const bool is_matrix = is_list(*cells.column.type());
  const table::RowRange items = is_matrix ? table::list_items(*cells.column.data(), row) : table::RowRange{row, 1};
  const double width = is_matrix && !cells.widths.empty() ? cells.widths[row] : 1;
  const Index cols = width >= 0 && width < 0x1p32 ? static_cast<Index>(width) : -1;
  const Index rows = cols > 0 ? items.count / cols : 0;
  if (cols < 0 || rows * cols != items.count) {
    fail<InputError>("--with: `{}` is damaged: a `{}` of {} cells cannot have the {} columns that `_cols` gives it",
                     path_, cells.argument.parameter, items.count, width);
  }
  put(bytes, rows);
  put(bytes, cols);
  if (items.count == 0) return;
  bytes.append(reinterpret_cast<const char*>(&cells.values[items.first - cells.first_item]),
               items.count * sizeof(double));
}

void ModelRows::pack(const arrow::ArrayVector& scanned, std::string& bytes, std::vector<std::size_t>& ends) const {
  const auto columns = std::span(scanned).last(column_count());
  std::vector<Cells> all;
  for (const StoredArgument& argument : arguments_) {
    all.push_back(cells_of(argument, *columns[all.size()], has_shapes_ ? columns[arguments_.size()].get() : nullptr));
  }
  const table::CellPrinter print_error = has_errors_ ? table::cell_printer(*columns.back()) : nullptr;
  std::string error;
  for (std::int64_t row = 0; row < columns.front()->length(); ++row) {
    error.clear();
    if (has_errors_ && !columns.back()->IsNull(row)) print_error(row, error);
    const auto null = std::ranges::find_if(all, [&](const Cells& cells) { return cells.column.IsNull(row); });
    bytes += error.empty() && null == all.end() ? kUsable : kUnusable;
    if (!error.empty()) {
      bytes += text("this key's model in `{}` failed: {}", path_, error);
    } else if (null != all.end()) {
      bytes += text("this key's `{}` in `{}` is null", null->argument.parameter, path_);
    } else {
      for (const Cells& cells : all) pack_matrix(cells, row, bytes);
    }
    ends.push_back(bytes.size());
  }
}

bool ModelRows::is_whole(std::string_view row) const {
  if (row.empty() || row.front() == kUnusable) return !row.empty();
  row.remove_prefix(1);
  for (std::size_t left = arguments_.size(); left > 0; --left) {
    std::array<Index, 2> shape{};
    if (row.size() < sizeof shape) return false;
    std::memcpy(shape.data(), row.begin(), sizeof shape);
    row.remove_prefix(sizeof shape);
    std::size_t cells = 0;
    if (shape[0] < 0 || shape[1] < 0 || __builtin_mul_overflow(shape[0], shape[1], &cells)) return false;
    if (cells > row.size() / sizeof(double)) return false;
    row.remove_prefix(cells * sizeof(double));
  }
  return true;
}

void ModelRows::open(std::string_view& row) {
  if (row.front() == kUnusable) throw GroupFault(std::string(row.substr(1)));
  row.remove_prefix(1);
}

Matrix ModelRows::take(std::string_view& row) {
  const auto take_bytes = [&](void* out, std::size_t size) {
    if (size > 0) std::memcpy(out, row.begin(), size);
    row.remove_prefix(size);
  };
  std::array<Index, 2> shape{};
  take_bytes(shape.data(), sizeof shape);
  Matrix matrix = Matrix::uninitialized(shape[0], shape[1]);
  take_bytes(matrix.mutable_data(), matrix.size() * sizeof(double));
  return matrix;
}

}  // namespace fanfold::jobs
