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
    return {std::string(in.get_text()), std::string(in.get_text()), in.get<PollerOptions>(), in.get<int>(),
            std::string(in.get_text()), std::string(in.get_text()), in.get<std::int64_t>()};
  }
  [[nodiscard]] net::Buffer message() const {
    net::WireWriter out;
    out.put(ToRunner::welcome).put_text(job).put_text(brief).put(pollers).put(runners_on_host);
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
