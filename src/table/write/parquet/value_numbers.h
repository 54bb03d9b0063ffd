#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace fanfold::table {

// Numbers distinct byte strings from 0, in order of first appearance. The bytes must outlive it.
// Strings of up to 16 bytes are compared as two words, with no call and no look at where they came from.
class ValueNumbers {
 public:
  explicit ValueNumbers(std::size_t expected_count);

  [[gnu::always_inline]] std::int32_t number_of(std::string_view value) {
    const Ends ends = ends_of(value);
    for (std::size_t at = hash(ends, value) & mask_;; at = (at + 1) & mask_) {
      const std::int32_t number = slots_[at];
      if (number < 0) [[unlikely]] {
        return add(at, value);
      }
      if (ends_[number] == ends && (value.size() <= kEndsBytes || values_[number] == value)) [[likely]] {
        return number;
      }
    }
  }

  [[nodiscard]] const std::vector<std::string_view>& values() const { return values_; }
  [[nodiscard]] std::int64_t total_bytes() const { return total_bytes_; }

 private:
  static constexpr std::size_t kEndsBytes = 16;

  struct Ends {
    std::uint64_t head;
    std::uint64_t tail;  // may overlap the head
    std::size_t size;

    bool operator==(const Ends&) const = default;
  };

  template <class Word>
  static std::uint64_t load(const char* bytes) {
    Word word;
    std::memcpy(&word, bytes, sizeof(word));
    return word;
  }

  static Ends ends_of(std::string_view value) {
    const char* bytes = value.data();
    const std::size_t size = value.size();
    if (size >= 8) return {load<std::uint64_t>(bytes), load<std::uint64_t>(bytes + size - 8), size};
    if (size >= 4) return {load<std::uint32_t>(bytes), load<std::uint32_t>(bytes + size - 4), size};
    if (size >= 2) return {load<std::uint16_t>(bytes), load<std::uint16_t>(bytes + size - 2), size};
    return {size == 0 ? 0 : load<std::uint8_t>(bytes), 0, size};
  }

  static std::uint64_t mix(std::uint64_t word) {
    const __uint128_t product = static_cast<__uint128_t>(word) * 0x9e37'79b9'7f4a'7c15U;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
  }

  static std::uint64_t hash(const Ends& ends, std::string_view value) {
    std::uint64_t state = mix(ends.head + ends.size);
    for (std::size_t at = 8; at + 8 < value.size(); at += 8) state = mix(state ^ load<std::uint64_t>(&value[at]));
    return mix(state ^ ends.tail);
  }

  std::int32_t add(std::size_t free_slot, std::string_view value);
  void make_room(std::size_t count);

  std::vector<std::int32_t> slots_;  // numbers, or -1
  std::size_t mask_ = 0;
  std::vector<Ends> ends_;
  std::vector<std::string_view> values_;
  std::int64_t total_bytes_ = 0;
};

}  // namespace fanfold::table
