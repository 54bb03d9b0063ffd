#include <map>
#include <set>

#include "ir/entry.h"
#include "ir/estimate.h"
#include "ir/passes.h"
#include "ir/walk.h"

namespace fanfold::ir {
namespace {

using Estimates = std::vector<Estimate>;

// A change may move on by only one variable a round, and each round visits all the loops within. So beyond these,
// nothing is known of what a loop assigns.
constexpr int kMostRounds = 100;
constexpr int kDeepestLoops = 16;

struct LoopHead {
  std::vector<Variable> assigned;
  Estimates estimates;
  int rounds = 0;  // that changed them
};

// What crosses a function's boundary, over all of its calls.
struct Summary {
  Estimates parameters;
  Estimates results;
  std::set<std::uint32_t> callers;
};

// Adds `news` to what is known, and says whether that changed it.
bool widen(Estimates& known, const Estimates& news) {
  const Estimates before = known;
  known.resize(news.size());
  for (std::size_t i = 0; i < news.size(); ++i) known[i] = widened(known[i], news[i]);
  return known != before;
}

// Keeps only whether each quantity is steady: a few calls with different steady sizes are still few enough to compile.
Estimates anonymized(Estimates estimates, std::uint32_t function) {
  double serial = 0;
  for (Estimate& estimate : estimates) {
    for (Token* token : {&estimate.rows, &estimate.cols, &estimate.content}) {
      if (token->is_steady()) *token = Token::of_number(function).with(Token::of_number(++serial));
    }
  }
  return estimates;
}

class Inference {
 public:
  explicit Inference(Program& program) : program_(program), summaries_(program.functions.size()) {
    for (const Index columns : program.entry_columns) {
      summaries_[program.entry].parameters.push_back(
          columns == kAnyValue
              ? Estimate{.type = Type::any}
              : Estimate{.type = Type::matrix, .cols = Token::of_number(static_cast<double>(columns))});
    }
  }

  void run() {
    pending_ = {program_.entry};
    while (!pending_.empty()) visit_function(pending_.extract(pending_.begin()).value());
  }

 private:
  void visit_function(std::uint32_t index) {
    Function& function = program_.functions[index];
    Summary& summary = summaries_[index];
    current_ = index;
    loop_heads_.clear();
    variables_.assign(function.variables.size(), Estimate::of_constant({}));
    assign(function.parameters, summary.parameters);
    visit(function.body);
    if (widen(summary.results, anonymized(read(function.results), index))) {
      pending_.insert(summary.callers.begin(), summary.callers.end());
    }
  }

  void visit(Body& body) {
    for (Statement& statement : body) {
      std::visit(Match{[&](Instruction& instruction) { visit(instruction); },
                       [&](If& branch) { visit_branch(branch, assigned_by(statement)); },
                       [&](While& loop) {
                         // The test runs last, so what it leaves is what follows the loop.
                         const auto test = [&] {
                           visit(loop.test);
                           annotate(loop.condition);
                         };
                         visit_loop(statement, [&] {
                           test();
                           visit(loop.body);
                         });
                         test();
                       },
                       [&](For& loop) {
                         for (Operand* bound : {&loop.first, &loop.last, &loop.step}) annotate(*bound);
                         visit_loop(statement, [&] {
                           variables_[loop.counter] = Estimate::of_constant(Value(std::int64_t{1}));
                           variables_[loop.counter].content = {};
                           if (loop.parallel) forget_contents(*loop.parallel);
                           visit(loop.body);
                         });
                       }},
                 statement.is);
    }
  }

  void visit(Instruction& instruction) {
    Estimates inputs;
    for (Operand& input : instruction.inputs) inputs.push_back(annotate(input));
    Estimates results;
    if (instruction.action == Instruction::Action::copy) {
      results = inputs;
    } else if (instruction.action == Instruction::Action::call) {
      results = call(instruction.callee, inputs);
    } else {
      results.assign(instruction.outputs.size(), estimate_result(instruction, inputs));
    }
    results.resize(instruction.outputs.size());
    assign(instruction.outputs, results);
  }

  // Iterations change these without assigning them.
  void forget_contents(const Parfor& parfor) {
    for (const Parfor::Result& result : parfor.results) variables_[result.variable].content = {};
  }

  Estimates call(std::uint32_t callee, const Estimates& arguments) {
    Summary& summary = summaries_[callee];
    const bool is_new = summary.callers.insert(current_).second;
    if (widen(summary.parameters, anonymized(arguments, callee)) || is_new) pending_.insert(callee);
    return summary.results;
  }

  void visit_branch(If& branch, const std::vector<Variable>& assigned) {
    annotate(branch.condition);
    const Estimates before = read(assigned);
    visit(branch.then);
    const Estimates after_then = read(assigned);
    assign(assigned, before);
    visit(branch.otherwise);
    for (std::size_t i = 0; i < assigned.size(); ++i) {
      variables_[assigned[i]] = either(after_then[i], variables_[assigned[i]]);
    }
  }

  // A loop's head is remembered between visits, so that nested loops do not each start again from nothing.
  void visit_loop(const Statement& loop, FunctionRef<void()> iteration) {
    const auto [known, is_new] = loop_heads_.try_emplace(&loop);
    LoopHead& head = known->second;
    if (is_new) head.assigned = assigned_by(loop);
    if (++open_loops_ > kDeepestLoops || !settle(head, iteration)) {
      forget(head.assigned);
      iteration();
      forget(head.assigned);
    }
    --open_loops_;
  }

  bool settle(LoopHead& head, FunctionRef<void()> iteration) {
    widen(head.estimates, read(head.assigned));
    while (head.rounds < kMostRounds) {
      assign(head.assigned, head.estimates);
      iteration();
      if (widen(head.estimates, read(head.assigned))) {
        ++head.rounds;
        continue;
      }
      assign(head.assigned, head.estimates);
      return true;
    }
    return false;
  }

  void forget(const std::vector<Variable>& variables) {
    for (const Variable variable : variables) variables_[variable] = {.type = Type::any, .maybe_unset = true};
  }

  Estimate annotate(Operand& operand) {
    const Estimate estimate =
        operand.is_constant() ? Estimate::of_constant(operand.constant) : variables_[operand.variable];
    operand.facts = estimate.facts();
    return estimate;
  }

  [[nodiscard]] Estimates read(const std::vector<Variable>& variables) const {
    Estimates estimates;
    for (const Variable variable : variables) estimates.push_back(variables_[variable]);
    return estimates;
  }

  void assign(const std::vector<Variable>& variables, const Estimates& estimates) {
    for (std::size_t i = 0; i < variables.size(); ++i) variables_[variables[i]] = estimates[i];
  }

  Program& program_;
  std::vector<Summary> summaries_;
  std::set<std::uint32_t> pending_;

  std::uint32_t current_ = 0;
  Estimates variables_;
  std::map<const Statement*, LoopHead> loop_heads_;
  int open_loops_ = 0;
};

}  // namespace

void infer_facts(Program& program) { Inference(program).run(); }

}  // namespace fanfold::ir
