#include "shuffle/hot_key.h"

#include <algorithm>

#include "base/control_scope.h"
#include "base/memory.h"
#include "fanfold/trace.h"
#include "shuffle/copied_records.h"
#include "table/keys/hash.h"

namespace fanfold::shuffle {
namespace {

const trace::Name kSpill("spill", 0, "bytes");

// The first few keys of some extents, from all over the partition.
std::vector<std::string> sample_keys(std::span<const Extent> extents, const SortKey& key) {
  constexpr std::size_t kPlaces = 16;
  constexpr std::size_t kRowsEach = 8;
  std::vector<std::string> keys;
  ExtentReader reader(key.layout);
  const std::size_t places = std::min(kPlaces, extents.size());
  for (std::size_t place = 0; place < places; ++place) {
    reader.open({extents[place * extents.size() / places]});
    const Run run = reader.next(4 * kKiB, 0).front();
    Record record = run.first;
    for (std::size_t row = 0; row < std::min(run.rows, kRowsEach); ++row, record = key.layout.next(record)) {
      keys.emplace_back(key.of(record));
    }
  }
  return keys;
}

}  // namespace

std::optional<HotKey> HotKey::find(std::span<const Extent> extents, const SortKey& sort_key) {
  // Fewer are sorted in cache.
  constexpr std::uint64_t kFewestRows = std::uint64_t{1} << 18;
  Volume all;
  for (const Extent& extent : extents) all += extent.volume;
  if (all.rows < kFewestRows) return std::nullopt;
  std::vector<std::string> keys = sample_keys(extents, sort_key);
  const auto median = keys.begin() + (std::ssize(keys) / 2);
  std::ranges::nth_element(keys, median);
  if (2 * std::ranges::count(keys, *median) <= std::ssize(keys)) return std::nullopt;
  return HotKey(*median, extents, sort_key);
}

HotKey::HotKey(std::string key, std::span<const Extent> extents, const SortKey& sort_key)
    : key_(std::move(key)), sort_key_(sort_key), extents_(extents.begin(), extents.end()), reader_(sort_key.layout) {}

std::span<const Record> HotKey::pick(bool own) {
  constexpr std::size_t kWindowBytes = 256 * kKiB;
  constexpr std::size_t kPrefetchBytes = 1024;
  throw_if_cancelled();
  const SortKey sort_key = sort_key_;
  const auto is_own = [hot = std::string_view(key_),
                       ends = table::KeyEnds::of(key_.data(), key_.size())](std::string_view key) {
    return key.size() == hot.size() && table::KeyEnds::of(key.data(), key.size()) == ends &&
           (key.size() <= table::KeyEnds::kWholeKey || key == hot);
  };
  picked_.clear();
  for (const Run run : reader_.next(kWindowBytes, sizeof(Record))) {
    Record record = run.first;
    for (std::size_t row = 0; row < run.rows; ++row, record = sort_key.layout.next(record)) {
      __builtin_prefetch(record + kPrefetchBytes);
      if (is_own(sort_key.of(record)) == own) picked_.push_back(record);
    }
  }
  return picked_;
}

std::vector<Extent> HotKey::set_others_aside(std::size_t memory, const std::string& spill_folder) {
  std::vector<Extent> others;
  CopiedRecords batch;
  const auto put_batch_aside = [&] {
    const std::string_view bytes = batch.bytes();
    Extent& extent = others.emplace_back(Volume{bytes.size(), batch.records().size()});
    if (memory_held_ + bytes.size() <= memory) {
      extent.memory = others_.emplace_back(bytes.begin(), bytes.end()).data();
      memory_held_ += bytes.size();
    } else {
      const trace::Scope spilling(kSpill, std::ssize(bytes));
      if (!file_) file_ = std::make_unique<SpillFile>(spill_folder);
      extent.file = file_.get();
      extent.offset = file_->append(bytes);
      spilled_ += extent.volume;
    }
    batch.clear();
  };
  for (reader_.open(extents_); !reader_.at_end();) {
    for (std::span<const Record> records = pick(/*own=*/false); !records.empty();) {
      records = records.subspan(batch.append(records, sort_key_.layout));
      if (!records.empty()) put_batch_aside();
    }
  }
  if (!batch.records().empty()) put_batch_aside();
  reader_.open(std::move(extents_));
  return others;
}

std::span<const Record> HotKey::next() {
  std::span<const Record> records;
  while (records.empty() && !reader_.at_end()) records = pick(/*own=*/true);
  return records;
}

}  // namespace fanfold::shuffle
