#include "matrix/operator.h"

#include <algorithm>

#include "base/error.h"
#include "matrix/ops/topics.h"

namespace fanfold {
namespace {

template <class Predicate>
const Operator& find_operator(Predicate matches) {
  const auto all = all_operators();
  const auto found = std::ranges::find_if(all, matches);
  if (found == all.end()) bug("the operator table lacks an entry");
  return *found;
}

const Operator& operator_named(std::string_view name) {
  return find_operator([name](const Operator& op) { return op.name == name; });
}

}  // namespace

std::span<const Operator> all_operators() {
  static const ops::Table table = [] {
    ops::Table all;
    for (const auto topic : ops::kTopics) std::ranges::move(topic(), std::back_inserter(all));
    return all;
  }();
  return table;
}

const Operator& cell_operator(CellOp op) {
  return find_operator([op](const Operator& entry) { return entry.form == Form::cell && entry.cell == op; });
}

const Operator& reduce_operator(Form form, Reduction reduction) {
  return find_operator([=](const Operator& op) { return op.form == form && op.reduction == reduction; });
}

const Operator& operator_of(Form form) {
  return find_operator([form](const Operator& op) { return op.form == form; });
}

const Operator& assign_index_operator() { return operator_named("assign_index"); }

const Operator& named_list_operator() { return operator_named("named_list"); }

}  // namespace fanfold
