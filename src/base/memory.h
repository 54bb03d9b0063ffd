#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace fanfold {

inline constexpr std::size_t kKiB = std::size_t{1} << 10;
inline constexpr std::size_t kMiB = std::size_t{1} << 20;

// "256MiB", "1.5G" or "500MB", in bytes. Throws InputError, starting with `asker`.
std::uint64_t parse_size(std::string_view size, std::string_view asker);
// "1.5 GiB"
std::string size_text(std::uint64_t bytes);

// What a job may use unless it is told: most of what the machine, the cgroup and `ulimit -v` allow.
std::size_t default_memory_limit();
// The most that this process has had resident.
std::size_t peak_memory();

// What is left of `bytes` once `taken` is.
constexpr std::size_t left_of(std::size_t bytes, std::size_t taken) { return bytes > taken ? bytes - taken : 0; }

}  // namespace fanfold
