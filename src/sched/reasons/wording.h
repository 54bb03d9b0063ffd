#pragma once

#include "sched/session/session.h"

namespace fanfold::sched {

// "a, b and c"
[[nodiscard]] std::string listed(const std::vector<std::string>& items);
// "1.5 CPUs"
[[nodiscard]] std::string amount_text(const Session& session, std::size_t resource, Amount amount, bool more = false);
// "4 CPUs and 2 GiB of memory", or with `more`, "4 more CPUs and 2 GiB more memory".
[[nodiscard]] std::string amounts_text(const Session& session, const Amounts& amounts, bool more = false);
// The same for those of the amounts whose resources `which` has.
[[nodiscard]] std::string amounts_text(const Session& session, const Amounts& amounts, const Amounts& which);
// " labelled zone=a", or nothing if any node will do.
[[nodiscard]] std::string labelled(const Session& session, const Shape& shape);
// The action that the request needs, if it is not configured.
[[nodiscard]] std::optional<std::string> missing_action(const Session& session, const Amounts& request);

}  // namespace fanfold::sched
