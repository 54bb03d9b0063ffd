#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "trace/read/trace.h"

namespace fanfold::trace {

// What findings must know of the regions that fanfold itself records. In other programs' traces no name is special.
class OwnNames {
 public:
  explicit OwnNames(const Trace& trace) : trace_(trace) {
    const auto found = std::ranges::find(trace.names, "parallel work", &EventName::text);
    if (found != trace.names.end()) share_ = found - trace.names.begin();
  }

  // A thread's share of a parallel loop, which is part of whichever region started the loop.
  [[nodiscard]] std::optional<std::uint32_t> share() const { return share_; }

  // Paid once, by whichever region happens to be first.
  [[nodiscard]] bool is_set_up(std::uint32_t name) const {
    const std::string_view text = trace_.names[name].text;
    return share_ && (text == "plan" || text == "compile" || text == "load kernel");
  }

  // Whether one name covers unlike work: any loop, any line of a script, both buffering and flushing, or polls that
  // find a task and those that wait for one.
  [[nodiscard]] bool is_mixed(std::uint32_t name) const {
    const std::string_view text = trace_.names[name].text;
    if (text == "request wait") return true;
    return share_ && (name == share_ || text == "kernel" || text == "native loop" || text.starts_with("operator ") ||
                      text == "write" || text == "encode" || text == "collective");
  }

 private:
  const Trace& trace_;
  std::optional<std::uint32_t> share_;
};

}  // namespace fanfold::trace
