// Judges the accesses of each parallel loop, and chooses how its results are merged.
#include <algorithm>
#include <set>

#include "base/error.h"
#include "ir/parfor.h"
#include "ir/parfor/accesses.h"
#include "ir/parfor/dependence.h"
#include "ir/walk.h"

namespace fanfold::ir {
namespace {

using Does = Access::Does;
using Merge = Parfor::Result::Merge;
// Each index or assign_index of a variable that iterations share, with that variable.
using SharedParts = std::map<const Instruction*, Variable>;

class LoopPlanner {
 public:
  LoopPlanner(const Function& function, const SymbolicRun& run, const SymbolicLoop& loop)
      : function_(function), run_(run), loop_(loop), parfor_(*loop.loop->parallel) {}

  std::optional<Conflict> plan(SharedParts& shared) && {
    const auto is_steady = [&](const If& branch) {
      return run_.condition_depths.at(&branch) < run_.symbols[loop_.counter].depth;
    };
    for (auto& [variable, uses] : uses_in(*loop_.loop, function_, is_steady)) {
      if (uses.replaced) {
        judge_replaced(variable, uses);
      } else if (std::ranges::any_of(uses.accesses, &Access::changes)) {
        std::erase_if(uses.accesses, [](const Access& access) { return access.does == Does::measure; });
        judge_result(variable, uses.accesses);
      }
      if (conflict_) return conflict_;
    }
    if (parfor_.serial_because.empty()) {
      shared.merge(shared_);
    } else {
      parfor_ = {.check = parfor_.check, .serial_because = parfor_.serial_because};
    }
    return std::nullopt;
  }

 private:
  // Such a variable is each iteration's own, unless one reads what another left.
  void judge_replaced(Variable variable, const Uses& uses) {
    using Origin = SymbolicLoop::Origin;
    const Origin origin = loop_.origins.at(variable);
    const Access replacement{.does = Does::write, .span = *uses.replaced};
    for (const Access& access : uses.accesses) {
      const bool may_be_own = access.maybe_set || access.maybe_set_by_loop;
      if (origin == Origin::none && may_be_own) continue;  // reading it unset is an error when the loop runs
      const bool is_likely_own =
          origin == Origin::plain ? access.steadily_set || (access.maybe_set && access.is_conditional) : may_be_own;
      give_up(variable, replacement, access, !is_likely_own);
    }
  }

  void judge_result(Variable variable, const std::vector<Access>& accesses) {
    const auto is_add = [](const Access& access) { return access.does == Does::add; };
    const auto adds_to_all = [&](const Access& access) { return is_add(access) && access.indexing == nullptr; };
    if (const auto add = std::ranges::find_if(accesses, adds_to_all); add != accesses.end()) {
      const auto other = std::ranges::find_if_not(accesses, is_add);
      if (other != accesses.end()) return give_up(variable, *add, *other, true);
      parfor_.results.push_back({variable, Merge::sum});
      return;
    }

    const auto read = std::ranges::find(accesses, Does::read, &Access::does);
    const bool is_read = read != accesses.end();
    Premises premises;
    const std::vector<const Access*> distinct =
        stay_in_one_slice(accesses, premises) ? std::vector<const Access*>() : without_repeats(accesses);
    bool is_disjoint = true;
    for (const Access* change : distinct) {
      for (const Access* other : distinct) {
        if (!change->changes() || (other->changes() && other < change)) continue;
        if (never_meet(extents_of(*change), extents_of(*other), loop_.counter, run_.symbols, premises)) continue;
        is_disjoint = false;
        // As in SystemDS, an inner loop's check=0 answers for what it reads of its own writes.
        const bool is_vouched_for =
            !other->changes() && other->unchecked_in != nullptr && other->unchecked_in == change->unchecked_in;
        const bool is_mistake = !is_vouched_for && (!is_add(*change) || !is_add(*other));
        if (is_read || (is_mistake && parfor_.check)) give_up(variable, *change, *other, is_mistake);
        if (conflict_) return;
      }
    }
    const bool is_in_place = is_disjoint && assume(premises);
    if (!is_in_place && is_read) give_up(variable, *std::ranges::find_if(accesses, &Access::changes), *read, false);
    parfor_.results.push_back({variable, is_in_place ? Merge::in_place : Merge::in_order, is_read});
    for (const Access& access : accesses) shared_[access.indexing] = variable;
  }

  [[nodiscard]] Extents extents_of(const Access& access) const {
    return access.indexing != nullptr ? run_.extents.at(access.indexing) : Extents();
  }

  // Whether all are to the same rows, or the same columns, and those are the iteration's own. That is the usual case,
  // and spares comparing every pair.
  bool stay_in_one_slice(const std::vector<Access>& accesses, Premises& premises) const {
    for (std::size_t dimension = 0; dimension < 2; ++dimension) {
      Extents slice;
      slice[dimension] = extents_of(accesses.front())[dimension];
      const auto is_within = [&](const Access& access) { return extents_of(access)[dimension] == slice[dimension]; };
      if (std::ranges::all_of(accesses, is_within) && never_meet(slice, slice, loop_.counter, run_.symbols, premises))
        return true;
    }
    return false;
  }

  [[nodiscard]] std::vector<const Access*> without_repeats(const std::vector<Access>& accesses) const {
    std::set<std::pair<Does, Extents>> seen;
    std::vector<const Access*> distinct;
    for (const Access& access : accesses) {
      if (seen.emplace(access.does, extents_of(access)).second) distinct.push_back(&access);
    }
    return distinct;
  }

  // Has the runtime check the premises. False if no variable holds what they speak of when the loop starts.
  bool assume(const Premises& premises) {
    using Is = Parfor::Assumption::Is;
    std::vector<Parfor::Assumption> assumptions = parfor_.assumptions;
    const auto require = [&](const std::optional<Polynomial>& value, Is is) {
      const auto holder = value ? loop_.holders.find(*value) : loop_.holders.end();
      if (holder == loop_.holders.end()) return false;
      const auto same = [&](const auto& known) { return known.variable == holder->second && known.is == is; };
      if (std::ranges::none_of(assumptions, same)) assumptions.push_back({holder->second, is});
      return true;
    };
    for (const Symbol symbol : premises.at_least_one) {
      if (!require(Polynomial::of(symbol), Is::at_least_one) && !require(run_.symbols[symbol].size_of, Is::not_empty))
        return false;
    }
    for (const Symbol symbol : premises.whole) {
      if (!premises.at_least_one.contains(symbol) && !require(Polynomial::of(symbol), Is::whole)) return false;
    }
    parfor_.assumptions = std::move(assumptions);
    parfor_.assumes_rising = parfor_.assumes_rising || premises.loop_rises;
    return true;
  }

  // The loop runs serially, or is refused.
  void give_up(Variable variable, const Access& change, const Access& other, bool is_mistake) {
    std::string clash = text("one {} and another {}", described(variable, change), described(variable, other));
    if (is_mistake && parfor_.check && !runs_once() && !conflict_)
      conflict_ = {change.span, "iterations may conflict: " + clash};
    if (parfor_.serial_because.empty()) parfor_.serial_because = "of two iterations, " + clash;
  }

  [[nodiscard]] bool runs_once() const {
    const Counting& counting = *run_.symbols[loop_.counter].counts;
    return counting.first == counting.last;
  }

  [[nodiscard]] std::string described(Variable variable, const Access& access) const {
    const SourceSpan& span = access.span;
    std::string written = function_.variables[variable];
    if (access.indexing != nullptr && span.file) written = span.file->text.substr(span.begin, span.end - span.begin);
    std::ranges::replace(written, '\n', ' ');
    const std::string_view verb = access.does == Does::add ? "adds to" : access.changes() ? "writes" : "reads";
    return text("{} `{}` at {}", verb, written, position_of(span));
  }

  const Function& function_;
  const SymbolicRun& run_;
  const SymbolicLoop& loop_;
  Parfor& parfor_;
  SharedParts shared_;
  std::optional<Conflict> conflict_;
};

// The check that a variable is set stays, but not its result, which would share the cells and make updates copy them.
void drop_checked_copy(Variable checked, Variable variable, Body& before) {
  if (checked == variable) return;
  auto check = before.rbegin();
  while (std::erase(std::get<Instruction>(check->is).outputs, checked) == 0) ++check;
}

// x[i] += e was an index, an addition and an assign_index. The first two go, and the last takes the addend.
void absorb_addition(Instruction& assignment, Body& before) {
  const auto remove_last_step = [&] {
    const auto step = std::find_if(before.rbegin(), before.rend(), [](const Statement& statement) {
      return std::get<Instruction>(statement.is).accumulates;
    });
    Instruction removed = std::get<Instruction>(std::move(step->is));
    before.erase(std::next(step).base());
    return removed;
  };
  assignment.inputs[1] = remove_last_step().inputs[1];
  drop_checked_copy(remove_last_step().inputs[0].variable, assignment.inputs[0].variable, before);
}

void rewrite_accesses(Body& body, const SharedParts& shared) {
  Body rewritten;
  for (Statement& statement : body) {
    auto* instruction = std::get_if<Instruction>(&statement.is);
    if (instruction != nullptr && shared.contains(instruction)) {
      drop_checked_copy(instruction->inputs[0].variable, shared.at(instruction), rewritten);
      instruction->inputs[0] = Operand::of(shared.at(instruction));
      if (instruction->op->form == Form::index) {
        instruction->op = &read_part_operator();
      } else {
        instruction->op = instruction->accumulates ? &add_to_part_operator() : &write_part_operator();
        instruction->outputs.clear();
        if (instruction->accumulates) absorb_addition(*instruction, rewritten);
      }
    }
    rewritten.push_back(std::move(statement));
  }
  body = std::move(rewritten);
}

}  // namespace

std::optional<Conflict> plan_parfors(const Function& function, Body& body) {
  bool has_parfor = false;
  for_each_body(body, [&](Body& inner) {
    for (const Statement& statement : inner) {
      const auto* loop = std::get_if<For>(&statement.is);
      has_parfor = has_parfor || (loop != nullptr && loop->parallel);
    }
  });
  if (!has_parfor) return std::nullopt;

  const SymbolicRun run = run_symbolically(function, body);
  SharedParts shared;
  for (const SymbolicLoop& loop : run.parallel_loops) {
    if (std::optional<Conflict> conflict = LoopPlanner(function, run, loop).plan(shared)) return conflict;
  }
  for_each_body(body, [&](Body& inner) { rewrite_accesses(inner, shared); });
  return std::nullopt;
}

}  // namespace fanfold::ir
