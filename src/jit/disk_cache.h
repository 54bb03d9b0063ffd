#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.h"

namespace fanfold::jit {

// 32 hexadecimal digits that stand for the bytes.
std::string digest(std::string_view bytes);

// Keeps bytes under a key from one run to the next, in a folder that only this user can write to. Any number of threads
// and processes may use one folder at once. Nothing that goes wrong is an error: the entry is just not there.
class DiskCache {
 public:
  struct Settings {
    // From FANFOLD_CACHE and FANFOLD_CACHE_SIZE, or the defaults. Throws InputError for a bad size.
    static Settings from_environment();

    std::string folder;
    std::uint64_t most_bytes = 0;  // 0 turns the cache off
  };

  // Makes the folder if need be.
  explicit DiskCache(const Settings& settings);

  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  // Makes room by removing the entries that were found or stored longest ago.
  void store(std::string_view key, std::string_view bytes);

 private:
  // Leaves at most `most_bytes`, or well under that if it has to remove any. Returns what is left.
  [[nodiscard]] std::uint64_t tidy(std::uint64_t most_bytes) const;

  std::uint64_t most_bytes_;
  Descriptor folder_;  // all access goes through it, so the folder that was checked is the one that is used
  std::mutex mutex_;
  std::optional<std::uint64_t> bytes_held_;  // as last counted, plus what this process has stored since
};

}  // namespace fanfold::jit
