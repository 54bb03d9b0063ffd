#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/large_vector.h"
#include "shuffle/key_table.h"
#include "shuffle/record.h"

namespace fanfold::shuffle {

struct Group {
  std::string_view key;
  std::span<Record> records;  // in input order
};

// Finds the groups of one partition after another, reusing its memory. Records are pointed to and never moved.
class Grouper {
 public:
  static constexpr std::size_t kBytesPerRecord = sizeof(std::uint32_t) + sizeof(Record);
  static constexpr std::size_t kBytesPerKey = 160;

  // The groups in the order of their first rows, valid until the next call. A large partition uses several threads.
  std::span<Group> group(std::span<const Run> runs, const RecordLayout& layout);

 private:
  // Consecutive runs, which one thread numbers the keys of.
  struct Slice {
    std::span<const Run> runs;
    std::size_t first_row = 0;
    KeyTable keys;
    std::vector<std::size_t> rows;  // by the slice's key number
    std::vector<Record*> cursors;   // likewise: where the key's next record goes
  };

  std::span<Slice> cut_into_slices(std::span<const Run> runs);
  template <class Layout>
  void number_keys(Slice& slice, Layout layout);
  void lay_out_groups(std::span<Slice> slices);
  template <class Layout>
  void place_records(Slice& slice, Layout layout);

  std::vector<Slice> slices_;
  LargeVector<std::uint32_t> key_numbers_;  // by row
  LargeVector<Record> records_;             // by group, then row
  std::vector<Group> groups_;
};

}  // namespace fanfold::shuffle
