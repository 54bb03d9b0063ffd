#include "sched/reasons/wording.h"

#include <limits>

#include "base/counted.h"
#include "base/error.h"
#include "base/memory.h"

namespace fanfold::sched {
namespace {

std::string cpus_text(std::int64_t thousandths) {
  std::string fraction = text(".{:03}", thousandths % 1000);
  fraction.erase(fraction.find_last_not_of(".0") + 1);
  return with_separators(thousandths / 1000) + fraction;
}

}  // namespace

std::string listed(const std::vector<std::string>& items) {
  std::string list;
  for (std::size_t i = 0; i < items.size(); ++i)
    list += (i == 0 ? "" : i + 1 < items.size() ? ", " : " and ") + items[i];
  return list;
}

std::string amount_text(const Session& session, std::size_t resource, Amount amount, bool more) {
  const std::string& name = session.resources[resource];
  const auto shown = static_cast<std::int64_t>(std::clamp<Amount>(amount, 0, std::numeric_limits<std::int64_t>::max()));
  const char* over = shown < amount ? "over " : "";
  const char* gap = more ? " more " : " ";
  if (name == kCpu) return text("{}{}{}CPU{}", over, cpus_text(shown), gap, shown == 1000 ? "" : "s");
  if (name == kGpu) return text("{}{}{}GPU{}", over, with_separators(shown), gap, shown == 1 ? "" : "s");
  if (name == kMemory) return text("{}{} {} memory", over, size_text(shown), more ? "more" : "of");
  return text("{}{}{}of `{}`", over, with_separators(shown), gap, name);
}

std::string amounts_text(const Session& session, const Amounts& amounts, bool more) {
  std::vector<std::string> parts;
  for (std::size_t r = 0; r < session.resources.size(); ++r) {
    if (amounts[r] > 0) parts.push_back(amount_text(session, r, amounts[r], more));
  }
  return listed(parts);
}

std::string amounts_text(const Session& session, const Amounts& amounts, const Amounts& which) {
  std::vector<std::string> parts;
  for (std::size_t r = 0; r < session.resources.size(); ++r) {
    if (which[r] > 0) parts.push_back(amount_text(session, r, amounts[r]));
  }
  return listed(parts);
}

std::string labelled(const Session& session, const Shape& shape) {
  if (shape.selector->empty() || !session.tiers.heeds(Plugin::predicates, Hook::predicate)) return "";
  std::vector<std::string> labels;
  for (const auto& [name, value] : *shape.selector) labels.push_back(text("{}={}", name, value));
  return " labelled " + listed(labels);
}

std::optional<std::string> missing_action(const Session& session, const Amounts& request) {
  if (session.tiers.runs(request.is_nothing() ? Action::backfill : Action::allocate)) return std::nullopt;
  return request.is_nothing() ? "asks for no resources, and the scheduler's actions lack `backfill`"
                              : "the scheduler's actions lack `allocate`";
}

}  // namespace fanfold::sched
