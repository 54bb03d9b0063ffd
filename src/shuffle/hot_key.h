#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shuffle/extent_reader.h"

namespace fanfold::shuffle {

// A key that has most of a partition's records. They are ties, and so already in order: they are read where they lie,
// and only the other records are sorted.
class HotKey {
 public:
  // Judges from a sample, so it may be wrong, which only costs time.
  static std::optional<HotKey> find(std::span<const Extent> extents, const SortKey& sort_key);

  // Copies the records that have another key into `memory`, and beyond that into a file. They live as long as this.
  std::vector<Extent> set_others_aside(std::size_t memory, const std::string& spill_folder);
  [[nodiscard]] std::size_t memory_held() const { return memory_held_; }
  [[nodiscard]] Volume spilled() const { return spilled_; }

  [[nodiscard]] bool comes_after(Record record) const { return sort_key_.of(record) < key_; }
  // The next of its own records, or none at the end. They are valid until the next call.
  std::span<const Record> next();

 private:
  HotKey(std::string key, std::span<const Extent> extents, const SortKey& sort_key);

  // Of the reader's next window.
  std::span<const Record> pick(bool own);

  std::string key_;
  SortKey sort_key_;
  std::vector<Extent> extents_;
  ExtentReader reader_;
  std::vector<Record> picked_;

  std::vector<std::vector<char>> others_;
  std::size_t memory_held_ = 0;
  std::unique_ptr<SpillFile> file_;  // of the others that did not fit
  Volume spilled_;
};

}  // namespace fanfold::shuffle
