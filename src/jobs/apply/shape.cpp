#include "jobs/apply/shape.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>

#include "base/counted.h"
#include "base/error.h"
#include "jobs/apply/long_rows.h"

namespace fanfold::jobs {
namespace {

// As many as a spreadsheet can show.
constexpr Index kMostSpreadColumns = 16'384;

// The declared kind or, where that is left open, the narrowest that holds what the groups returned.
Kind kind_of(const dml::Signature::Output& output, const OutputExtent& extent) {
  switch (output.type) {
    case Type::boolean: return Kind::boolean;
    case Type::integer: return Kind::integer;
    case Type::real: return Kind::real;
    case Type::string: return Kind::string;
    case Type::matrix: return Kind::matrix;
    default: break;
  }
  if (extent.has(Kind::matrix) && extent.kinds != OutputExtent::bit(Kind::matrix)) {
    fail<JobError>("`{}` is a matrix for some groups and a scalar for others; declare its type", output.name);
  }
  for (const Kind kind : {Kind::matrix, Kind::string, Kind::real, Kind::integer, Kind::boolean}) {
    if (extent.has(kind)) return kind;
  }
  return Kind::real;
}

bool can_spread(Index rows, Index cols) { return rows <= kMostSpreadColumns / std::max<Index>(cols, 1); }

void check_spread(const std::string& name, Index rows, Index cols) {
  if (can_spread(rows, cols)) return;
  fail<InputError>(
      "`{}` is up to {}x{}, too large to spread into at most {} columns; write Parquet or Arrow without "
      "--wide, use --long, or use --per-row for values that belong to the input's rows",
      name, rows, cols, with_separators(kMostSpreadColumns));
}

class ColumnPlanner {
 public:
  ColumnPlanner(const arrow::FieldVector& leading, const Call& call, const std::optional<TimeAxis>& time,
                const Tally& tally, const table::Warn& warn)
      : call_(call), time_(time), tally_(tally), warn_(warn) {
    for (const auto& field : leading) names_.insert(field->name());
  }

  std::vector<ResultColumn> plan(Shape shape) {
    if (shape == Shape::long_rows) add_row_labels();
    if (time_ && (shape == Shape::lists || shape == Shape::wide)) add_future_times(shape);
    std::vector<std::string> list_names;
    std::vector<std::size_t> list_outputs;
    for (std::size_t output = 0; output < call_.kept_outputs().size(); ++output) {
      const auto& declared = call_.signature().outputs[call_.kept_outputs()[output]];
      if (const Kind kind = kind_of(declared, tally_.extents[output]); kind != Kind::matrix) {
        add(scalar_column(declared.name, output, kind));
      } else if (shape == Shape::wide) {
        spread_cells(declared.name, output);
      } else if (shape != Shape::lists) {
        spread_row(declared.name, output, 0, tally_.extents[output].most_cols);
      } else {
        add(list_column(declared.name, output));
        list_names.push_back(declared.name);
        list_outputs.push_back(output);
      }
    }
    if (!list_names.empty()) add(column_counts_column("_cols", std::move(list_names), std::move(list_outputs)));
    if (shape == Shape::lists || shape == Shape::wide) add(row_count_column("_rows"));
    // The input of --per-row is often the output of another.
    std::string error_name = "_error";
    for (int next = 2; shape == Shape::per_row && names_.contains(error_name); ++next) {
      error_name = text("_error_{}", next);
    }
    add(error_column(error_name));
    return std::move(columns_);
  }

 private:
  void add(ResultColumn column) {
    if (!names_.insert(column.field->name()).second) {
      fail<InputError>("the output would have two columns named `{}`; rename the return value or the input's column",
                       column.field->name());
    }
    columns_.push_back(std::move(column));
  }

  void add_row_labels() {
    LongRows rows(call_, time_.has_value());
    switch (rows.label) {
      case LongRows::Label::none: return;
      case LongRows::Label::index: return add(position_column("index"));
      case LongRows::Label::step: return add(position_column("step"));
      case LongRows::Label::term: return add(term_column("term", std::move(rows.terms)));
      case LongRows::Label::time: return add(time_column(*time_));
    }
  }

  void add_future_times(Shape shape) {
    std::optional<Index> steps;
    for (std::size_t output = 0; output < call_.kept_outputs().size(); ++output) {
      if (!call_.declares(call_.kept_outputs()[output], dml::RowMeaning::Of::future_steps)) continue;
      steps = std::max(steps.value_or(0), tally_.extents[output].most_rows);
    }
    if (!steps) return;
    if (shape == Shape::lists) return add(future_times_column(*time_));
    const std::string& name = time_->field->name();
    check_spread(name, *steps, 1);
    for (Index step = 0; step < *steps; ++step) add(future_time_column(text("{}_{}", name, step + 1), *time_, step));
  }

  void spread_row(const std::string& name, std::size_t output, Index row, Index cols) {
    check_spread(name, 1, cols);
    if (cols <= 1) add(cell_column(name, output, row, 0));
    for (Index col = 0; cols > 1 && col < cols; ++col) add(cell_column(text("{}_{}", name, col + 1), output, row, col));
  }

  // Empty unless the output declares terms, and every group returned a row for each.
  std::vector<std::string> trusted_terms(const std::string& name, std::size_t output) {
    const OutputExtent& extent = tally_.extents[output];
    auto terms = call_.term_names(call_.kept_outputs()[output]).value_or(std::vector<std::string>());
    const Index declared = std::ssize(terms);
    const Index returned = extent.most_rows != declared ? extent.most_rows : extent.least_rows;
    if (terms.empty() || !extent.has(Kind::matrix) || returned == declared) return terms;
    warn_(text("the rows of `{}` are declared to be {}, but a group returned {}, so its columns are numbered", name,
               counted(declared, "term"), counted(returned, "row")));
    return {};
  }

  void spread_cells(const std::string& name, std::size_t output) {
    const std::vector<std::string> terms = trusted_terms(name, output);
    const Index rows = terms.empty() ? tally_.extents[output].most_rows : std::ssize(terms);
    const Index cols = tally_.extents[output].most_cols;
    if (!can_spread(rows, cols) && call_.declares(call_.kept_outputs()[output], dml::RowMeaning::Of::input_rows)) {
      return warn_(
          text("`{0}` is left out: it has a row for each input row, too many to spread into columns; "
               "--per-row {0} writes it",
               name));
    }
    check_spread(name, rows, cols);
    if (terms.empty() && rows == 1 && cols > 1) return spread_row(name, output, 0, cols);
    for (Index row = 0; row < rows; ++row) {
      spread_row(text("{}_{}", name, terms.empty() ? std::to_string(row + 1) : terms[row]), output, row, cols);
    }
  }

  const Call& call_;
  const std::optional<TimeAxis>& time_;
  const Tally& tally_;
  const table::Warn& warn_;
  std::set<std::string> names_;
  std::vector<ResultColumn> columns_;
};

}  // namespace

std::vector<ResultColumn> columns_of_shape(Shape shape, const arrow::FieldVector& leading, const Call& call,
                                           const std::optional<TimeAxis>& time, const Tally& tally,
                                           const table::Warn& warn) {
  return ColumnPlanner(leading, call, time, tally, warn).plan(shape);
}

}  // namespace fanfold::jobs
