#pragma once

#include <cstdint>
#include <string>

#include "fanfold/runners.h"
#include "net/wire.h"

// What a root and its runners say to each other beside the tasks.
namespace fanfold::jobs {

// On net::channels::kClocks, from a runner that has joined. An empty message from the root itself ends its listening.
enum class ToRoot : std::uint8_t {
  hello,  // the runner's host
  time,
};

// On net::channels::kBriefs.
enum class ToRunner : std::uint8_t {
  welcome,
  time,
  over,
};

// All that a runner is told of its job.
struct Welcome {
  static Welcome read(net::WireReader& in) {
    const auto get_text = [&] { return std::string(in.get_text()); };
    Welcome welcome{get_text(),
                    get_text(),
                    {in.get<PollerOptions::Policy>(), in.get<int>(), in.get<int>(), in.get<int>(), in.get<double>(),
                     in.get<double>(), in.get<char>() != 0},
                    in.get<int>(),
                    get_text(),
                    get_text(),
                    in.get<std::int64_t>()};
    const PollerOptions::Policy policy = welcome.pollers.policy;
    in.require(policy >= PollerOptions::Policy::fixed && policy <= PollerOptions::Policy::reactive &&
               welcome.runners_on_host > 0);
    return welcome;
  }
  [[nodiscard]] net::Buffer message() const {
    net::WireWriter out;
    out.put(ToRunner::welcome).put_text(job).put_text(brief);
    const auto& [policy, initial, least, most, target, cooldown, dry_run] = pollers;
    out.put(policy).put(initial).put(least).put(most).put(target).put(cooldown).put(dry_run).put(runners_on_host);
    return out.put_text(root_host).put_text(trace_folder).put(trace_zero).take();
  }

  std::string job;
  std::string brief;
  PollerOptions pollers;
  int runners_on_host = 1;
  std::string root_host;
  std::string trace_folder;
  std::int64_t trace_zero = 0;
};

}  // namespace fanfold::jobs
