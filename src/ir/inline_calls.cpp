#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "ir/passes.h"
#include "ir/walk.h"

namespace fanfold::ir {
namespace {

constexpr std::size_t kSmallFunction = 150;
// A function with one caller adds no code, but a long chain of them would be copied over and over.
constexpr std::size_t kLargestWithOneCaller = 2000;
// Later passes recurse, and rely on the nesting being little deeper than a front end allows.
constexpr int kDeepestInlined = 32;
// Once this much has been copied, the remaining calls stay calls.
constexpr std::size_t kMostCopied = 200'000;

struct Extent {
  std::size_t statements = 0;
  int depth = 0;
};

Extent extent_of(const Body& body) {
  Extent extent{body.size()};
  const auto add = [&](const Body& inner) {
    const Extent of_inner = extent_of(inner);
    extent = {extent.statements + of_inner.statements, std::max(extent.depth, of_inner.depth + 1)};
  };
  for (const Statement& statement : body) {
    std::visit(Match{[](const Instruction&) {},
                     [&](const If& branch) {
                       add(branch.then);
                       add(branch.otherwise);
                     },
                     [&](const While& loop) {
                       add(loop.test);
                       add(loop.body);
                     },
                     [&](const For& loop) { add(loop.body); }},
               statement.is);
  }
  return extent;
}

bool is_call(const Instruction& instruction) { return instruction.action == Instruction::Action::call; }

Statement copy(Operand from, Variable to, const Site& site) {
  return {Instruction{.inputs = {std::move(from)}, .outputs = {to}, .site = site}};
}

// A callee's body, made to stand in one of its callers.
class Transplant {
 public:
  Transplant(const Function& callee, const Instruction& call, Function& caller)
      : callee_(callee), call_(call), first_variable_(static_cast<Variable>(caller.variables.size())) {
    caller.variables.insert(caller.variables.end(), callee.variables.begin(), callee.variables.end());
    chains_[nullptr] = std::make_shared<Site::Call>(callee.name, call.site);
  }

  void append_to(Body& target) {
    // In a loop, a local must not keep its value from the call before.
    for (Variable local = 0; local < callee_.variables.size(); ++local) {
      if (!callee_.variables[local].empty()) target.push_back(copy({}, renamed(local), call_.site));
    }
    for (std::size_t i = 0; i < call_.inputs.size(); ++i) {
      target.push_back(copy(call_.inputs[i], renamed(callee_.parameters[i]), call_.site));
    }
    Body body = callee_.body;
    for_each_operand(body, [&](Operand& operand) {
      if (!operand.is_constant()) operand.variable = renamed(operand.variable);
    });
    for_each_body(body, [&](Body& inner) {
      for (Statement& statement : inner) adopt(statement);
    });
    std::ranges::move(body, std::back_inserter(target));
    for (std::size_t i = 0; i < call_.outputs.size(); ++i) {
      target.push_back(copy(Operand::of(renamed(callee_.results[i])), call_.outputs[i], call_.site));
    }
  }

 private:
  [[nodiscard]] Variable renamed(Variable variable) const { return first_variable_ + variable; }

  void adopt(Statement& statement) {
    std::visit([&](auto& part) { part.site.inlined_from = extended(part.site.inlined_from.get()); }, statement.is);
    if (auto* instruction = std::get_if<Instruction>(&statement.is)) {
      for (Variable& output : instruction->outputs) output = renamed(output);
    } else if (auto* loop = std::get_if<For>(&statement.is)) {
      loop->counter = renamed(loop->counter);
      if (!loop->parallel) return;
      for (Parfor::Result& result : loop->parallel->results) result.variable = renamed(result.variable);
      for (Parfor::Assumption& assumed : loop->parallel->assumptions) assumed.variable = renamed(assumed.variable);
    }
  }

  // The chain of inlined calls, with this one added at its outer end.
  std::shared_ptr<const Site::Call> extended(const Site::Call* chain) {
    auto& result = chains_[chain];
    if (!result) {
      result =
          std::make_shared<Site::Call>(chain->callee, Site{chain->site.span, extended(chain->site.inlined_from.get())});
    }
    return result;
  }

  const Function& callee_;
  const Instruction& call_;
  Variable first_variable_;
  std::map<const Site::Call*, std::shared_ptr<const Site::Call>> chains_;
};

// The functions that the entry reaches, each after those it calls unless they call it back.
std::vector<std::uint32_t> callees_first(const Program& program) {
  std::vector<std::uint32_t> order;
  std::vector<bool> seen(program.functions.size());
  std::vector<std::pair<std::uint32_t, bool>> pending{{program.entry, false}};
  while (!pending.empty()) {
    const auto [index, callees_done] = pending.back();
    pending.pop_back();
    if (callees_done) order.push_back(index);
    if (seen[index]) continue;
    seen[index] = true;
    pending.emplace_back(index, true);
    for_each_instruction(program.functions[index].body, [&](const Instruction& instruction) {
      if (is_call(instruction)) pending.emplace_back(instruction.callee, false);
    });
  }
  return order;
}

}  // namespace

void inline_calls(Program& program) {
  const std::vector<std::uint32_t> order = callees_first(program);
  std::vector<int> callers(program.functions.size());
  for (const std::uint32_t index : order) {
    for_each_instruction(program.functions[index].body, [&](const Instruction& instruction) {
      if (is_call(instruction)) ++callers[instruction.callee];
    });
  }

  // The size of each function that may be inlined. None may until it is finished, which is what stops recursion.
  std::vector<std::optional<std::size_t>> inlinable(program.functions.size());
  std::size_t copied = 0;
  for (const std::uint32_t index : order) {
    Function& function = program.functions[index];
    for_each_body(function.body, [&](Body& body) {
      Body expanded;
      for (Statement& statement : body) {
        const auto* call = std::get_if<Instruction>(&statement.is);
        if (call != nullptr && is_call(*call) && inlinable[call->callee] && copied < kMostCopied) {
          copied += inlinable[call->callee].value_or(0);
          Transplant(program.functions[call->callee], *call, function).append_to(expanded);
        } else {
          expanded.push_back(std::move(statement));
        }
      }
      body = std::move(expanded);
    });
    std::size_t size = 0;
    for_each_instruction(function.body, [&](const Instruction&) { ++size; });
    size = std::max(size, function.variables.size());
    const Extent extent = extent_of(function.body);
    if (size <= (callers[index] == 1 ? kLargestWithOneCaller : kSmallFunction) && extent.depth <= kDeepestInlined)
      inlinable[index] = std::max(size, extent.statements);
  }

  std::vector<Function> still_called(program.functions.size());
  for (const std::uint32_t index : callees_first(program)) still_called[index] = std::move(program.functions[index]);
  program.functions = std::move(still_called);
}

}  // namespace fanfold::ir
