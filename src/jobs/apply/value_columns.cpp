#include "jobs/apply/value_columns.h"

#include <arrow/type.h>

#include "base/error.h"
#include "base/printable.h"
#include "table/cell_text.h"
#include "table/numbers.h"

namespace fanfold::jobs {
namespace {

// A shell would run a name in backquotes.
std::string advice_for_text(const std::string& name) {
  const std::string item = text("cat({})", spelt_for_list(name));
  return "\n  if it holds categories, write " +
         (shell_word(name) == name && spelt_for_list(name) == name ? item : shell_word(item));
}

}  // namespace

ValueColumns::ValueColumns(const Call& call, std::optional<std::size_t> side) {
  for (const BoundMatrix& matrix : call.matrices()) {
    if (matrix.side != side) continue;
    for (const auto& [name, factor] : matrix.columns) {
      Column& column = columns_.emplace_back(matrix.parameter, name);
      if (factor) column.codes.emplace(call.factors()[*factor]);
    }
  }
}

std::vector<table::ColumnRequest> ValueColumns::after(std::vector<table::ColumnRequest> requests) const {
  for (const Column& column : columns_) {
    requests.push_back({column.name, column.codes ? table::Reading::exact : table::Reading::numeric});
  }
  return requests;
}

void ValueColumns::check_types(const table::Scan& scan) const {
  for (std::size_t at = scan.fields().size() - size(); const auto& [parameter, name, codes] : columns_) {
    const arrow::DataType& type = *scan.fields()[at]->type();
    const std::string& evidence = scan.evidence_of_text(at++);
    if (codes || table::holds_numbers(type)) continue;
    const bool is_text = table::is_text(type);
    fail<InputError>("--arg {}: column `{}` is {}, but a matrix holds only numbers, booleans, dates and times{}{}",
                     parameter, name, is_text ? "text" : "of type " + type.ToString(),
                     evidence.empty() ? "" : "\n  " + evidence, is_text ? advice_for_text(name) : "");
  }
}

const double* ValueColumns::values_of(std::size_t column, const arrow::Array& cells,
                                      LargeVector<double>& scratch) const {
  const std::optional<LevelCodes>& codes = columns_[column].codes;
  return codes ? codes->of(cells, scratch) : table::as_doubles(cells, scratch);
}

}  // namespace fanfold::jobs
