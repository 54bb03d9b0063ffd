#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "table/keys/hash.h"

namespace fanfold::shuffle {

// Numbers distinct keys from 0 as they are first seen. It refers to the keys' bytes, and does not copy them.
class KeyTable {
 public:
  KeyTable() : slots_(kFirstSlots, kEmpty) {}

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(entries_.size()); }
  [[nodiscard]] std::string_view key(std::uint32_t number) const { return entries_[number].key; }

  // Keeps room for as many keys as it held, since one partition is much like the next.
  void clear() {
    std::size_t slots = kFirstSlots;
    while (slots < kSlotsPerKey * entries_.size()) slots *= 2;
    slots_.assign(slots, kEmpty);
    entries_.clear();
  }

  [[gnu::always_inline]] std::uint32_t number_of(std::string_view key) {
    const table::KeyEnds ends = table::KeyEnds::of(key.data(), key.size());
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t slot = hash_of(key) & mask;; slot = (slot + 1) & mask) {
      const std::uint32_t number = slots_[slot];
      if (number == kEmpty) return add(key, ends, slot);
      const Entry& entry = entries_[number];
      if (entry.ends == ends && entry.key.size() == key.size() && have_same_middle(entry.key, key)) [[likely]] {
        return number;
      }
    }
  }

 private:
  static constexpr std::uint32_t kEmpty = UINT32_MAX;
  static constexpr std::size_t kFirstSlots = 1024;
  // Slots are small and a second probe is a mispredicted branch, so the table stays sparse.
  static constexpr std::size_t kSlotsPerKey = 8;

  struct Entry {
    table::KeyEnds ends;
    std::string_view key;
  };

  // What KeyEnds leave out, of two keys of one size. Keys are too short for a call of memcmp to pay.
  [[gnu::always_inline]] static bool have_same_middle(std::string_view left, std::string_view right) {
    for (std::size_t at = 8; at + 8 < right.size(); at += 8) {
      if (table::load_word(&left[at]) != table::load_word(&right[at])) return false;
    }
    return true;
  }

  // One round of mixing spreads short keys well enough for a table, and every look-up waits for it.
  [[gnu::always_inline]] static std::uint64_t hash_of(std::string_view key) {
    if (key.size() > table::KeyEnds::kWholeKey) return table::hash_key(key.data(), key.size());
    const table::KeyEnds ends = table::KeyEnds::of(key.data(), key.size());
    return table::hash_pair(ends.first, ends.last);
  }

  [[gnu::noinline]] std::uint32_t add(std::string_view key, table::KeyEnds ends, std::size_t slot) {
    const std::uint32_t number = size();
    if (number == kEmpty) fail<JobError>("a partition has more than {} keys", number);
    slots_[slot] = number;
    entries_.push_back({ends, key});
    if (kSlotsPerKey * entries_.size() > slots_.size()) grow();
    return number;
  }

  void grow() {
    slots_.assign(2 * slots_.size(), kEmpty);
    const std::size_t mask = slots_.size() - 1;
    for (std::uint32_t number = 0; number < size(); ++number) {
      std::size_t slot = hash_of(key(number)) & mask;
      while (slots_[slot] != kEmpty) slot = (slot + 1) & mask;
      slots_[slot] = number;
    }
  }

  std::vector<std::uint32_t> slots_;
  std::vector<Entry> entries_;
};

}  // namespace fanfold::shuffle
