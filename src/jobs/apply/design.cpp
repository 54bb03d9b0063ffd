#include "jobs/apply/design.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/counted.h"
#include "base/error.h"
#include "jobs/apply/gather.h"
#include "jobs/apply/group_fault.h"
#include "jobs/apply/group_result.h"

namespace fanfold::jobs {
namespace {

double word_of(shuffle::Record record, std::size_t word) {
  double value = 0;
  std::memcpy(&value, record + (word * sizeof value), sizeof value);
  return value;
}

}  // namespace

Design::Design(const Call& call) : call_(call), levels_(call.factors().size()) {
  for (std::size_t output = 0; output < call.signature().outputs.size(); ++output) terms_.push_back(call.terms(output));
  for (std::size_t at = 0; at < levels_.size(); ++at) {
    const Factor& factor = call.factors()[at];
    may_refuse_rows_ |= factor.is_from_model;
    for (std::size_t level = 0; factor.is_from_model && level < factor.known; ++level) {
      indicators_.emplace(factor.term(level), Term{.factor = at, .level = level});
    }
  }
  choose_factors_to_follow();
}

void Design::choose_factors_to_follow() {
  std::vector<bool> has_terms(levels_.size());
  for (std::size_t output = 0; output < terms_.size(); ++output) {
    if (!call_.declares(output, dml::RowMeaning::Of::terms)) continue;
    // Nulls could not be put back into this one.
    if (!terms_[output]) return;
    const auto& declared = call_.signature().outputs[output].rows.terms;
    const bool declares_intercept = std::ranges::any_of(declared, &dml::RowMeaning::Terms::is_intercept);
    // With no response either, as in cor and pca, nothing is regressed, and a column of zeros does no harm.
    if (!declares_intercept && call_.matrices().size() == 1) continue;
    intercept_is_off_ |= declares_intercept && std::ranges::none_of(*terms_[output], &Term::is_intercept);
    for (const Term& term : *terms_[output]) {
      if (term.factor && !call_.factors()[*term.factor].is_from_model) has_terms[*term.factor] = true;
    }
  }
  for (const BoundMatrix& matrix : call_.matrices()) {
    for (std::size_t at = 0; !matrix.side && at < matrix.columns.size(); ++at) {
      const std::optional<std::size_t> factor = matrix.columns[at].factor;
      if (factor && has_terms[*factor]) levels_[*factor].word = matrix.first_word + at;
    }
  }
}

void Design::number_columns(std::size_t factor, std::optional<std::size_t> base) {
  Levels& levels = levels_[factor];
  levels.columns = 0;
  levels.column.resize(levels.usable.size());
  for (std::size_t level = 0; level < levels.usable.size(); ++level) {
    levels.column[level] = levels.usable[level] != 0 && level != base ? levels.columns++ : kNoColumn;
  }
}

void Design::begin_group() {
  if (!std::exchange(is_narrowed_, false)) return;
  has_intercept_estimate_ = true;
  for (std::size_t factor = 0; factor < levels_.size(); ++factor) {
    levels_[factor].usable.assign(call_.factors()[factor].known, 1);
    levels_[factor].has_estimates = true;
    number_columns(factor, call_.factors()[factor].reference);
  }
}

Matrix Design::follow_model(Matrix stored, const StoredArgument& argument) {
  if (std::ranges::none_of(stored.cells(), is_null_cell)) return stored;
  const Index cols = stored.cols();
  const bool has_terms = std::ssize(argument.terms) == stored.rows();
  double* const cells = stored.mutable_data();
  Index kept = 0;
  for (Index row = 0; row < stored.rows(); ++row) {
    const std::span<const double> values(cells + (row * cols), cols);
    if (!has_terms || !std::ranges::all_of(values, is_null_cell)) {
      const auto known = [](double cell) { return is_null_cell(cell) ? std::nan("") : cell; };
      std::ranges::transform(values, cells + (kept++ * cols), known);
      continue;
    }
    const auto indicator = indicators_.find(argument.terms[row]);
    if (indicator == indicators_.end()) {
      fail<GroupFault>("the model has no estimate for `{}`{}", argument.terms[row],
                       indicators_.empty() ? "" : ", since this key's training rows lacked a reference level");
    }
    const std::size_t factor = *indicator->second.factor;
    levels_[factor].usable[indicator->second.level] = 0;
    is_narrowed_ = true;
    number_columns(factor, call_.factors()[factor].reference);
  }
  Matrix narrowed = Matrix::uninitialized(kept, cols);
  std::copy_n(cells, kept * cols, narrowed.mutable_data());
  return narrowed;
}

// Without its reference, a factor's indicators add up to a constant, and a model has room for only one of those.
void Design::follow_rows(Records records) {
  std::optional<std::size_t> in_place_of_intercept;
  for (std::size_t factor = 0; factor < levels_.size(); ++factor) {
    Levels& levels = levels_[factor];
    if (!levels.word) continue;
    std::ranges::fill(levels.usable, 0);
    const auto known = static_cast<double>(levels.usable.size());
    for (const shuffle::Record record : records) {
      if (const double code = word_of(record, *levels.word); code < known) levels.usable[static_cast<Index>(code)] = 1;
    }
    if (std::ranges::count(levels.usable, 0) == 0) continue;
    is_narrowed_ = true;
    // With no level at all, the rows are null or there are none, and the function should see that.
    if (std::ranges::count(levels.usable, 1) == 0) std::ranges::fill(levels.usable, 1);
    std::optional<std::size_t> base = call_.factors()[factor].reference;
    if (levels.usable[*base] == 0 && intercept_is_off_ && !in_place_of_intercept) {
      in_place_of_intercept = factor;
    } else if (levels.usable[*base] == 0) {
      base = std::ranges::find(levels.usable, 1) - levels.usable.begin();
      levels.has_estimates = has_intercept_estimate_ = false;
      if (in_place_of_intercept) levels_[*in_place_of_intercept].has_estimates = false;
    }
    number_columns(factor, base);
  }
}

std::string Design::fault_in(std::size_t factor, double code) const {
  if (std::isnan(code)) return {};
  const auto level = static_cast<std::size_t>(code);
  const std::vector<char>& usable = levels_[factor].usable;
  if (level < usable.size() && usable[level] != 0) return {};
  return text("the level `{}` was not seen in training{}", call_.factors()[factor].term(level),
              level < usable.size() ? " for this key" : "");
}

std::string Design::fault_in(shuffle::Record record) const {
  for (const BoundMatrix& matrix : call_.matrices()) {
    for (std::size_t at = 0; !matrix.side && matrix.has_factors && at < matrix.columns.size(); ++at) {
      if (!matrix.columns[at].factor) continue;
      std::string fault = fault_in(*matrix.columns[at].factor, word_of(record, matrix.first_word + at));
      if (!fault.empty()) return fault;
    }
  }
  return {};
}

Matrix Design::gather(const BoundMatrix& matrix, Records records) const {
  if (!matrix.has_factors) return gather_matrix(records, matrix.first_word, std::ssize(matrix.columns));
  Index cols = 0;
  for (const BoundColumn& column : matrix.columns) cols += column.factor ? levels_[*column.factor].columns : 1;
  Matrix gathered = Matrix::uninitialized(std::ssize(records), cols);
  double* out = gathered.mutable_data();
  for (const shuffle::Record record : records) {
    for (std::size_t word = matrix.first_word; const BoundColumn& column : matrix.columns) {
      const double value = word_of(record, word++);
      if (!column.factor) {
        *out++ = value;
        continue;
      }
      const Levels& levels = levels_[*column.factor];
      std::fill_n(out, levels.columns, std::isnan(value) ? value : 0);
      if (!std::isnan(value)) {
        const auto level = static_cast<std::size_t>(value);
        if (level >= levels.usable.size() || levels.usable[level] == 0)
          throw GroupFault(fault_in(*column.factor, value));
        if (levels.column[level] != kNoColumn) out[levels.column[level]] = 1;
      }
      out += levels.columns;
    }
  }
  return gathered;
}

void Design::restore_terms(std::span<Value> returned) const {
  if (!is_narrowed_) return;
  for (const std::size_t output : call_.kept_outputs()) {
    if (terms_[output] && returned[output].is(Kind::matrix))
      returned[output] = restored(returned[output].matrix(), output);
  }
}

Matrix Design::restored(const Matrix& returned, std::size_t output) const {
  const std::vector<Term>& terms = *terms_[output];
  const auto was_given = [&](const Term& term) {
    return !term.factor || levels_[*term.factor].column[term.level] != kNoColumn;
  };
  if (const Index given = std::ranges::count_if(terms, was_given); given != returned.rows()) {
    fail<GroupFault>("the rows of `{}` are declared to be {}, but it has {}", call_.signature().outputs[output].name,
                     counted(given, "term"), counted(returned.rows(), "row"));
  }
  const Index cols = returned.cols();
  Matrix whole = Matrix::uninitialized(std::ssize(terms), cols);
  const double* in = returned.data();
  double* out = whole.mutable_data();
  for (const Term& term : terms) {
    const bool is_estimate = term.factor ? was_given(term) && levels_[*term.factor].has_estimates
                                         : !term.is_intercept || has_intercept_estimate_;
    out = is_estimate ? std::copy_n(in, cols, out) : std::fill_n(out, cols, kNullCell);
    if (was_given(term)) in += cols;
  }
  return whole;
}

}  // namespace fanfold::jobs
