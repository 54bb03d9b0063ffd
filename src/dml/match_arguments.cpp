#include "dml/match_arguments.h"

#include <algorithm>

#include "base/counted.h"
#include "base/error.h"
#include "dml/diagnostic.h"

namespace fanfold::dml {

std::vector<std::size_t> match_arguments(const Call& call, std::span<const std::string> parameters,
                                         const std::vector<bool>& required, UnknownNames unknown) {
  const std::string& callee = call.callee.text;
  const auto all_parameters = [&] {
    if (parameters.empty()) return std::string();
    return text("its {} {}", parameters.size() == 1 ? "parameter is" : "parameters are", listed(parameters));
  };
  const auto is_named = [&](std::size_t i) {
    const std::optional<Name>& name = call.arguments[i].name;
    return name && (unknown == UnknownNames::rejected || std::ranges::count(parameters, name->text) > 0);
  };
  std::vector<std::size_t> places(call.arguments.size());
  std::vector<bool> given(parameters.size());

  for (std::size_t i = 0; i < places.size(); ++i) {
    const std::optional<Name>& name = call.arguments[i].name;
    if (!name || !is_named(i)) continue;
    places[i] = std::ranges::find(parameters, name->text) - parameters.begin();
    if (places[i] == parameters.size()) {
      const std::string near = did_you_mean(name->text, parameters);
      reject(name->span, text("`{}` has no parameter `{}`", callee, name->text),
             near.empty() ? all_parameters() : near);
    }
    if (given[places[i]]) reject(name->span, text("`{}` is given twice", name->text));
    given[places[i]] = true;
  }

  std::size_t next = 0;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (is_named(i)) continue;
    while (next < given.size() && given[next]) ++next;
    if (next == given.size()) {
      const bool exact = std::ranges::count(required, false) == 0;
      reject(call.arguments[i].value->span,
             text("`{}` takes {}{}, but got {}", callee, exact ? "" : "at most ", counted(given.size(), "argument"),
                  places.size()),
             all_parameters());
    }
    places[i] = next;
    given[next] = true;
  }

  for (std::size_t i = 0; i < given.size(); ++i) {
    if (required[i] && !given[i])
      reject(call.span, text("`{}` needs an argument for `{}`", callee, parameters[i]), all_parameters());
  }
  return places;
}

}  // namespace fanfold::dml
