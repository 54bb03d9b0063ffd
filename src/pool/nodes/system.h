#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"

// Small pieces of Linux that the nodes' files share.
namespace fanfold::pool {

// Empty if it cannot be read.
std::string content_of(const std::string& path);
// The names in a folder that are `prefix` and a number.
std::vector<int> numbers_in(const std::string& folder, std::string_view prefix = "");
// Leaves the standard streams open too.
void close_all_but(std::initializer_list<int> kept);
// Between fork and exec: none is blocked or ignored afterwards.
void reset_signals();
// As exec wants them. The words must outlive the result.
std::vector<char*> pointers_to(const std::vector<std::string>& words);
// 32 hexadecimal digits.
std::string random_name();
// Returns its absolute path. Throws InputError.
std::string make_private_folder(const std::string& path);

struct Pipe {
  Pipe();  // throws JobError

  Descriptor from;
  Descriptor to;
};

// One descriptor that is readable when any of those that it watches is ready, or when its alarm is due.
class Readiness {
 public:
  static constexpr std::int64_t kAlarm = -1;

  Readiness();

  [[nodiscard]] int descriptor() const { return all_.number(); }
  // Errors and hang-ups always count. It replaces earlier `events`.
  void watch(const Descriptor& one, std::uint32_t events, std::int64_t key) const;
  // Closing is not enough while a fork still has the descriptor.
  void drop(const Descriptor& one) const;
  // Only the earliest is kept.
  void alarm_in(double seconds) const;
  // The keys of those that are ready now.
  [[nodiscard]] std::vector<std::int64_t> take() const;

 private:
  Descriptor all_;
  Descriptor alarm_;
};

}  // namespace fanfold::pool
