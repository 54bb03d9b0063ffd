#include "dml/diagnostic.h"

#include <algorithm>

#include "base/error.h"
#include "base/suggest.h"

namespace fanfold::dml {
namespace {

constexpr std::size_t kMostListed = 20;

template <class Kind>
[[noreturn]] void throw_located(const SourceSpan& where, std::string_view message, std::string_view help) {
  if (!where.file) {
    const std::string whole = help.empty() ? std::string(message) : text("{}; {}", message, help);
    throw Kind(whole, whole);
  }
  throw Kind(render_diagnostic(where, message, help), text("{}: {}", position_of(where), message));
}

}  // namespace

void reject(const SourceSpan& where, std::string_view message, std::string_view help) {
  throw_located<ScriptError>(where, message, help);
}

void refuse(const SourceSpan& where, std::string_view message, std::string_view help) {
  throw_located<Unavailable>(where, message, help);
}

std::string did_you_mean(std::string_view name, std::span<const std::string> candidates) {
  const auto similar = similar_name(name, candidates);
  return similar ? text("did you mean `{}`?", *similar) : std::string();
}

std::string near_name_or_all(std::string_view name, std::span<const std::string> candidates, std::string_view plural) {
  if (candidates.empty()) return text("there are no {}", plural);
  if (candidates.size() == 1) return text("did you mean `{}`?", candidates.front());
  const std::string near = did_you_mean(name, candidates);
  return near.empty() ? text("the {} are {}", plural, listed(candidates)) : near;
}

std::string listed(std::span<const std::string> names) {
  const std::size_t shown = std::min(names.size(), kMostListed);
  std::string list;
  for (std::size_t i = 0; i < shown; ++i) {
    if (i > 0) list += i + 1 == names.size() ? " and " : ", ";
    list += text("`{}`", names[i]);
  }
  return shown < names.size() ? text("{} and {} more", list, names.size() - shown) : list;
}

}  // namespace fanfold::dml
