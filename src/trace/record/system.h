#pragma once

#include <cstdint>
#include <ctime>
#include <initializer_list>
#include <string>
#include <string_view>

namespace fanfold::trace {

constexpr std::int64_t kSecond = 1'000'000'000;

inline std::int64_t now(clockid_t clock) noexcept {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

// Writes one line to standard error. It is safe in a signal handler, and raises no signal itself.
void warn(std::initializer_list<std::string_view> parts) noexcept;

// Whether a file may have this size. Going beyond `ulimit -f` would raise SIGXFSZ.
bool is_within_file_limit(std::uint64_t bytes) noexcept;

// The same for all processes that share a running kernel, and so its file locks. Empty if it is not known.
std::string boot_id();

// The longest start of `text` that fits, without splitting a character.
std::string_view shortened(std::string_view text, std::size_t most_bytes);

}  // namespace fanfold::trace
