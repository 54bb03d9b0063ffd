#include "jit/kernel_sharing.h"

#include <algorithm>

#include "base/error.h"
#include "fanfold/trace.h"
#include "net/channels.h"
#include "net/wire.h"

namespace fanfold::jit {
namespace {

const trace::Name kWaitForCompile("wait for compile", FANFOLD_TRACE_WAITING);

}  // namespace

KernelSharing::KernelSharing(net::Transport& transport, std::chrono::milliseconds patience)
    : transport_(transport), patience_(patience), server_([this] { serve(); }) {}

KernelSharing::~KernelSharing() {
  tell(transport_.rank(), Kind::closed);
  for (net::Rank to = 1; transport_.rank() == 0 && to < transport_.ranks(); ++to) tell(to, Kind::closed);
  server_.join();
}

void KernelSharing::tell(net::Rank to, Kind kind, std::string_view name, std::string_view object) {
  transport_.send(to, net::channels::kKernelRequests,
                  net::WireWriter().put(kind).put_text(name).put_text(object).take());
}

std::string KernelSharing::object_for(const std::string& name, FunctionRef<std::string()> compile) {
  std::string object = claim(name);
  if (!object.empty()) return object;
  try {
    object = compile();
  } catch (...) {
    tell(0, Kind::release, name);
    throw;
  }
  tell(0, Kind::object, name, object);
  return object;
}

std::string KernelSharing::claim(const std::string& name) {
  const trace::Scope waiting(kWaitForCompile);
  tell(0, Kind::claim, name);
  std::unique_lock lock(mutex_);
  answered_.wait_for(lock, patience_, [&] { return is_closed_ || answers_.contains(name); });
  auto answer = answers_.extract(name);
  return answer ? std::move(answer.mapped()) : "";
}

void KernelSharing::serve() {
  for (bool goes_on = true; goes_on;) {
    const auto event =
        transport_.receive(net::channels::kKernelRequests, net::Deadline::clock::now() + std::chrono::hours(1));
    try {
      goes_on = !event || handle(*event);
    } catch (const JobError&) {
      goes_on = false;  // after a malformed message, no code from others is to be trusted
    }
  }
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  answered_.notify_all();
}

bool KernelSharing::handle(const net::Event& event) {
  if (event.kind == net::Event::Kind::lost) {
    for (auto& [name, entry] : entries_) withdraw(event.peer, name, entry);
    return event.peer != 0;
  }
  net::WireReader reader(event);
  const auto kind = reader.get<Kind>();
  const std::string name(reader.get_text());
  const std::string_view object = reader.get_text();
  if (kind == Kind::closed) return false;
  if (kind == Kind::grant || kind == Kind::answer) {
    reader.require(event.peer == 0);
    const std::scoped_lock lock(mutex_);
    answers_[name] = object;
    answered_.notify_all();
  } else {
    reader.require(transport_.rank() == 0 && kind < Kind::answer);
    arbitrate(event.peer, kind, name, object);
  }
  return true;
}

void KernelSharing::arbitrate(net::Rank from, Kind kind, const std::string& name, std::string_view object) {
  Entry& entry = entries_[name];
  if (kind == Kind::release) {
    withdraw(from, name, entry);
    return;
  }
  if (kind == Kind::claim) {
    entry.claimants.push_back(from);
  } else {
    entry.object = object;
    std::erase(entry.claimants, from);
  }
  if (!entry.object.empty()) {
    for (const net::Rank claimant : std::exchange(entry.claimants, {}))
      tell(claimant, Kind::answer, name, entry.object);
  } else if (entry.claimants.size() == 1) {
    tell(entry.claimants.front(), Kind::grant, name);
  }
}

void KernelSharing::withdraw(net::Rank rank, const std::string& name, Entry& entry) {
  const bool was_compiling = !entry.claimants.empty() && entry.claimants.front() == rank;
  std::erase(entry.claimants, rank);
  if (was_compiling && !entry.claimants.empty()) tell(entry.claimants.front(), Kind::grant, name);
}

}  // namespace fanfold::jit
