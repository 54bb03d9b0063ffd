#pragma once

#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace fanfold {

// Owns a file descriptor, or -1. What returns false has set errno.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)), unsent_(other.unsent_) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    std::swap(unsent_, other.unsent_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }

  [[nodiscard]] bool write(std::string_view bytes) const;
  // The same, but it sets the disk to work every few megabytes, so that a sync at the end has little to wait for.
  [[nodiscard]] bool write_behind(std::string_view bytes);
  // Succeeds on a file system that has no such thing.
  [[nodiscard]] bool sync() const;
  // Network file systems may report a full disk only now.
  [[nodiscard]] bool close();

 private:
  void start_write_back();

  int number_ = -1;
  std::uint64_t unsent_ = 0;
};

template <class Kind>
[[noreturn]] void cannot_write(const std::string& path, int cause = errno) {
  fail<Kind>("cannot write `{}`: {}", path, std::generic_category().message(cause));
}

// Has the system start to read some of a file into its cache.
void advise_reading(int descriptor, std::uint64_t offset, std::uint64_t bytes);

}  // namespace fanfold
