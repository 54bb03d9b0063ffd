#include "runtime/failure.h"

#include <algorithm>
#include <new>
#include <ranges>
#include <span>

#include "base/error.h"
#include "base/script_error.h"

namespace fanfold::runtime {
namespace {

// Of a longer chain, this many calls are shown at each end.
constexpr std::size_t kCallsShown = 8;

std::string chain_text(const ir::Site& site, std::span<const ir::Site::Call> calls) {
  std::vector<const ir::Site::Call*> chain;
  const auto add_inlined = [&](const ir::Site& from) {
    for (const auto* call = from.inlined_from.get(); call != nullptr; call = call->site.inlined_from.get())
      chain.push_back(call);
  };
  add_inlined(site);
  for (const ir::Site::Call& call : std::views::reverse(calls)) {
    chain.push_back(&call);
    add_inlined(call.site);
  }

  std::string lines;
  for (std::size_t i = 0; i < chain.size(); ++i) {
    if (i == kCallsShown && chain.size() > (2 * kCallsShown) + 1) {
      lines += text("\n  ... {} more calls", chain.size() - (2 * kCallsShown));
      i = chain.size() - kCallsShown;
    }
    lines += text("\n  in `{}`", chain[i]->callee);
    if (chain[i]->site.span.file) lines += text(", called at {}", position_of(chain[i]->site.span));
  }
  return lines;
}

template <class Kind>
[[noreturn]] void throw_at(const ir::Site& site, std::span<const ir::Site::Call> calls, std::string message) {
  const std::string diagnostic = render_diagnostic(site.span, message) + chain_text(site, calls);
  std::ranges::replace(message, '\n', ' ');
  if (site.span.file) message += text(" ({})", position_of(site.span));
  throw LocatedError<Kind>(diagnostic, std::move(message));
}

}  // namespace

void report(const Interruption& interruption) {
  const ir::Site& site = *interruption.site;
  const std::vector<ir::Site::Call>& calls = interruption.calls;
  try {
    std::rethrow_exception(interruption.error);
  } catch (const InputError& error) {
    throw_at<InputError>(site, calls, error.what());
  } catch (const Cancelled&) {
    throw;  // it has no place, and is no failure of the script's
  } catch (const JobError& error) {
    throw_at<JobError>(site, calls, error.what());
  } catch (const std::bad_alloc&) {
    throw_at<JobError>(site, calls, "not enough memory");
  }
}

}  // namespace fanfold::runtime
