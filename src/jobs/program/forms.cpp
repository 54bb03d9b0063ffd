#include "jobs/program/forms.h"

#include <algorithm>

#include "ir/entry.h"

namespace fanfold::jobs {
namespace {

// As large as the sizes that kernels are specialised for.
constexpr Index kLargestFixed = 32;
constexpr std::size_t kMostForms = 256;

// The bytes of a key. The last two are followed by a run of others, one for each number.
enum Mark : Index { by_default, brought, is_false, is_true, integer, matrix = integer + kLargestFixed + 1 };

Index mark_of(const std::optional<Value>& value) {
  if (!value) return Mark::by_default;
  if (value->is(Kind::matrix)) return Mark::matrix + std::min(value->matrix().cols(), kLargestFixed + 1);
  if (value->is(Kind::boolean)) return value->boolean() ? Mark::is_true : Mark::is_false;
  const bool is_small = value->is(Kind::integer) && value->integer() >= 0 && value->integer() <= kLargestFixed;
  return is_small ? Mark::integer + value->integer() : Index{Mark::brought};
}

std::optional<dml::Binding> binding_of(const std::optional<Value>& value) {
  const Index mark = mark_of(value);
  if (mark == Mark::by_default) return std::nullopt;
  if (mark == Mark::brought) return dml::Columns{ir::kAnyValue};
  if (mark >= Mark::matrix) return dml::Columns{mark - Mark::matrix};
  return *value;
}

}  // namespace

FunctionForms::Chosen FunctionForms::choose(std::span<const std::optional<Value>> values) {
  Chosen chosen;
  chosen.arguments.reserve(values.size());
  std::string key;
  for (const std::optional<Value>& value : values) {
    const Index mark = mark_of(value);
    key += static_cast<char>(mark);
    if (mark == Mark::brought || mark >= Mark::matrix) chosen.arguments.push_back(*value);
  }

  const std::scoped_lock lock(mutex_);
  auto form = forms_.find(key);
  if (form == forms_.end()) {
    std::vector<std::optional<dml::Binding>> bindings;
    for (const std::optional<Value>& value : values) bindings.push_back(binding_of(value));
    auto executable = std::make_shared<const runtime::Executable>(
        workspace_.compile_call(function_, bindings), runtime::CompileOptions{.fuse = fuse_, .runs_are_brief = true});
    if (forms_.size() == kMostForms) forms_.clear();
    form = forms_.emplace(std::move(key), std::move(executable)).first;
  }
  chosen.executable = form->second;
  return chosen;
}

std::string FunctionForms::explain() {
  const std::scoped_lock lock(mutex_);
  std::string all;
  for (const auto& [key, executable] : forms_) all += (all.empty() ? "" : "\n") + executable->explain();
  return all;
}

}  // namespace fanfold::jobs
