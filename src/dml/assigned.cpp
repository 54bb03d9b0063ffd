#include "dml/assigned.h"

#include <algorithm>

#include "ir/walk.h"

namespace fanfold::dml {

Paths& Assigned::at(std::size_t variable) {
  if (variable >= paths_.size()) paths_.resize(variable + 1, Paths::none);
  return paths_[variable];
}

void Assigned::maybe_set(std::size_t variable) {
  if (on(variable) == Paths::none) at(variable) = Paths::some;
}

void Assigned::join(const Assigned& other) {
  paths_.resize(std::max(paths_.size(), other.paths_.size()), Paths::none);
  // Every branch pays for all variables, so these loops are kept simple enough for vector instructions.
  const auto met = [](Paths ours, Paths theirs) { return ours == theirs ? ours : Paths::some; };
  const auto rest = std::transform(other.paths_.begin(), other.paths_.end(), paths_.begin(), paths_.begin(), met);
  std::transform(rest, paths_.end(), rest, [&](Paths ours) { return met(ours, Paths::none); });
}

void collect_assigned(const Block& block, std::vector<const Name*>& names) {
  const auto add = [&](const Target& target) {
    if (!target.subscript) names.push_back(&target.variable);
  };
  const ir::Match collect{
      [&](const Assignment& assignment) {
        if (!assignment.adds) add(assignment.target);
      },
      [&](const CallStatement& statement) { std::ranges::for_each(statement.targets, add); },
      [&](const If& branch) {
        collect_assigned(branch.then, names);
        collect_assigned(branch.otherwise, names);
      },
      [&](const While& loop) { collect_assigned(loop.body, names); },
      [&](const For& loop) {
        names.push_back(&loop.counter);
        collect_assigned(loop.body, names);
      },
  };
  for (const Statement& statement : block) std::visit(collect, statement.is);
}

}  // namespace fanfold::dml
