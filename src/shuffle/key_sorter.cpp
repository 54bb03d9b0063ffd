#include "shuffle/key_sorter.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "base/parallel.h"
#include "table/keys/hash.h"

namespace fanfold::shuffle {
namespace {

constexpr std::size_t kBlockItems = std::size_t{1} << 15;
constexpr std::size_t kBuckets = 256;

std::size_t block_count(std::size_t items) { return (items + kBlockItems - 1) / kBlockItems; }

void for_blocks(std::size_t items, FunctionRef<void(std::size_t block, std::size_t begin, std::size_t end)> work) {
  parallel_for(static_cast<std::int64_t>(block_count(items)), [&](std::size_t block) {
    work(block, block * kBlockItems, std::min(items, (block + 1) * kBlockItems));
  });
}

std::uint64_t prefix_of(std::string_view bytes) {
  if (bytes.size() >= 8) return __builtin_bswap64(table::load_word(bytes.begin()));
  return __builtin_bswap64(table::KeyEnds::of(bytes.data(), bytes.size()).first);
}

}  // namespace

bool KeySorter::sort_entries(std::size_t count, KeyAt key_at) {
  std::size_t in_order = 1;
  while (in_order < count && key_at(in_order - 1) <= key_at(in_order)) ++in_order;
  if (in_order >= count) return false;

  std::string_view shared = key_at(0);
  std::size_t longest = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const std::string_view key = key_at(index);
    if (!key.starts_with(shared)) shared = {shared.begin(), std::ranges::mismatch(shared, key).in1};
    longest = std::max(longest, key.size());
  }
  // A whole word is quicker to load than part of one.
  const std::size_t skipped = std::min(shared.size(), longest - std::min(longest, sizeof(Entry::prefix)));
  entries_.clear();
  entries_.resize(count);
  for_blocks(count, [&](std::size_t /*block*/, std::size_t begin, std::size_t end) {
    for (std::size_t at = begin; at < end; ++at) entries_[at] = {prefix_of(key_at(at).substr(skipped)), at};
  });

  // No encoded key is the start of another, so padding a prefix with zeros cannot make two keys look alike.
  const bool prefixes_are_whole = longest <= skipped + sizeof(Entry::prefix);
  const auto less = [&](const Entry& left, const Entry& right) {
    if (left.prefix != right.prefix) return left.prefix < right.prefix;
    const int order = prefixes_are_whole ? 0 : key_at(left.index).compare(key_at(right.index));
    return order != 0 ? order < 0 : left.index < right.index;
  };
  if (count <= kBlockItems) {
    std::sort(entries_.begin(), entries_.end(), less);
  } else {
    sample_sort(less);
  }
  return true;
}

// Deals the entries into buckets between sampled splitters, then sorts each bucket by itself.
template <class Less>
void KeySorter::sample_sort(const Less& less) {
  constexpr std::size_t kSamplesPerBucket = 8;
  const std::size_t count = entries_.size();
  std::vector<Entry> samples(kBuckets * kSamplesPerBucket);
  for (std::size_t at = 0; at < samples.size(); ++at) samples[at] = entries_[table::hash_pair(at, count) % count];
  std::sort(samples.begin(), samples.end(), less);
  const auto bucket_of = [&](const Entry& entry) {
    std::size_t bucket = 0;
    for (std::size_t step = kBuckets / 2; step > 0; step /= 2) {
      bucket += step * static_cast<std::size_t>(!less(entry, samples[(bucket + step) * kSamplesPerBucket]));
    }
    return static_cast<std::uint8_t>(bucket);
  };

  LargeVector<std::uint8_t> buckets(count);
  std::vector<std::array<std::size_t, kBuckets>> cursors(block_count(count));
  for_blocks(count, [&](std::size_t block, std::size_t begin, std::size_t end) {
    for (std::size_t at = begin; at < end; ++at) ++cursors[block][buckets[at] = bucket_of(entries_[at])];
  });
  std::array<std::size_t, kBuckets + 1> starts{};
  for (std::size_t bucket = 0, next = 0; bucket < kBuckets; starts[++bucket] = next) {
    for (auto& of_block : cursors) next += std::exchange(of_block[bucket], next);
  }

  spare_.clear();
  spare_.resize(count);
  for_blocks(count, [&](std::size_t block, std::size_t begin, std::size_t end) {
    for (std::size_t at = begin; at < end; ++at) spare_[cursors[block][buckets[at]]++] = entries_[at];
  });
  entries_.swap(spare_);
  parallel_for(kBuckets, [&](std::size_t bucket) {
    std::sort(entries_.data() + starts[bucket], entries_.data() + starts[bucket + 1], less);
  });
}

}  // namespace fanfold::shuffle
