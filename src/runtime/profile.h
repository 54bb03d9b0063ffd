#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <unordered_map>

#include "base/function_ref.h"

namespace fanfold::runtime {

using Clock = std::chrono::steady_clock;

// The time spent in each operator and kernel.
class Profile {
 public:
  // Runs `work`, and counts it under `key`. `name` is called the first time only.
  void measure(const void* key, FunctionRef<std::string()> name, FunctionRef<void()> work);
  void add(const Profile& other);

  // A table of the `costliest` entries.
  [[nodiscard]] std::string report(int costliest) const;

 private:
  struct Entry {
    std::string name;
    std::int64_t calls = 0;
    Clock::duration time{};
  };
  std::unordered_map<const void*, Entry> entries_;
};

}  // namespace fanfold::runtime
