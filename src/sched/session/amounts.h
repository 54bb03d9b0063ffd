#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace fanfold::sched {

// Wide enough for the sum of any number of a snapshot's quantities.
__extension__ using Amount = __int128;
inline constexpr Amount kUnlimited = Amount{1} << 120;

// An amount of each resource, numbered as in Session::resources. Those never set are 0.
class Amounts {
 public:
  [[nodiscard]] std::size_t size() const { return kInline + rest_.size(); }

  Amount operator[](std::size_t resource) const {
    if (resource < kInline) return first_[resource];
    return resource < size() ? rest_[resource - kInline] : 0;
  }

  void set(std::size_t resource, Amount amount) {
    if (resource >= size()) rest_.resize(resource + 1 - kInline);
    (resource < kInline ? first_[resource] : rest_[resource - kInline]) = amount;
  }

  void add(const Amounts& other, std::int64_t times) {
    for (std::size_t r = 0; r < kInline; ++r) first_[r] += other.first_[r] * times;
    for (std::size_t r = kInline; r < other.size(); ++r) set(r, (*this)[r] + other[r] * times);
  }
  void operator+=(const Amounts& other) { add(other, 1); }
  void operator-=(const Amounts& other) { add(other, -1); }
  friend Amounts operator+(Amounts left, const Amounts& right) { return left += right, left; }
  friend Amounts operator-(Amounts left, const Amounts& right) { return left -= right, left; }

  void lower_to(const Amounts& most) {
    for (std::size_t r = 0; r < size(); ++r) set(r, std::min((*this)[r], most[r]));
  }
  void raise_to(const Amounts& least) {
    for (std::size_t r = 0; r < std::max(size(), least.size()); ++r) set(r, std::max((*this)[r], least[r]));
  }

  // The rest treat this as a request, and look only at the resources that it asks for.
  template <class Test>
  [[nodiscard]] bool any_requested(const Test& test) const {
    for (std::size_t r = 0; r < size(); ++r) {
      if ((*this)[r] > 0 && test(r)) return true;
    }
    return false;
  }
  [[nodiscard]] bool is_nothing() const {
    return !any_requested([](std::size_t) { return true; });
  }
  [[nodiscard]] bool fits(const Amounts& room) const {
    return !any_requested([&](std::size_t r) { return (*this)[r] > room[r]; });
  }
  [[nodiscard]] bool overdraws(const Amounts& balance) const {
    return any_requested([&](std::size_t r) { return balance[r] < 0; });
  }
  // How many of it fit, up to `most`.
  [[nodiscard]] std::int64_t times_in(const Amounts& room, std::int64_t most) const {
    if (!fits(room)) return 0;
    Amount times = most;
    for (std::size_t r = 0; r < size(); ++r) {
      if ((*this)[r] > 0) times = std::min(times, room[r] / (*this)[r]);
    }
    return static_cast<std::int64_t>(times);
  }
  // By how much it exceeds `room`.
  [[nodiscard]] Amounts beyond(const Amounts& room) const {
    Amounts excess;
    for (std::size_t r = 0; r < size(); ++r) {
      if ((*this)[r] > std::max<Amount>(room[r], 0)) excess.set(r, (*this)[r] - room[r]);
    }
    return excess;
  }
  // The largest fraction that it is of any resource of `whole`.
  [[nodiscard]] double share_of(const Amounts& whole) const {
    double share = 0;
    for (std::size_t r = 0; r < size(); ++r) {
      if ((*this)[r] <= 0) continue;
      share = std::max(share, whole[r] > 0 ? static_cast<double>((*this)[r]) / static_cast<double>(whole[r]) : 1);
    }
    return share;
  }

 private:
  static constexpr std::size_t kInline = 3;

  std::array<Amount, kInline> first_{};
  std::vector<Amount> rest_;
};

}  // namespace fanfold::sched
