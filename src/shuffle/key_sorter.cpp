#include "shuffle/key_sorter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/control_scope.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "fanfold/trace.h"
#include "table/keys/hash.h"

namespace fanfold::shuffle {
namespace {

const trace::Name kSort("sort", 0, "rows");

using Entry = KeySorter::Entry;
constexpr std::size_t kWordBytes = sizeof(Entry::word);

// No encoded key is the start of another, so padding a word with zeros cannot make two keys look alike.
[[gnu::always_inline]] inline std::uint64_t word_at(std::string_view key, std::size_t at) {
  if (at + kWordBytes <= key.size()) return __builtin_bswap64(table::load_word(key.data() + at));
  if (at >= key.size()) return 0;
  if (key.size() < kWordBytes) return __builtin_bswap64(table::KeyEnds::of(key.data() + at, key.size() - at).first);
  return __builtin_bswap64(table::load_word(key.end() - kWordBytes)) << (8 * (at + kWordBytes - key.size()));
}

std::uint64_t differing_bits(std::span<const Entry> entries) {
  std::uint64_t bits = 0;
  for (const Entry& entry : entries) bits |= entry.word ^ entries.front().word;
  return bits;
}

// Text differs in only some bits of each byte, and the others would take up most of a digit. This moves those together,
// which keeps the words' order, and returns where they are now.
std::uint64_t close_gaps(std::span<Entry> entries, std::uint64_t differing) {
  constexpr int kBitsWorthSaving = 8;
  std::array<std::uint64_t, kWordBytes> masks{};
  std::array<int, kWordBytes> shifts{};
  int kept = 0;
  for (std::size_t byte = 0; byte < kWordBytes; ++byte) {
    masks[byte] = differing & (std::uint64_t{0xff} << (8 * byte));
    if (masks[byte] == 0) continue;
    shifts[byte] = std::countr_zero(masks[byte]) - kept;
    kept = static_cast<int>(std::bit_width(masks[byte] >> shifts[byte]));
  }
  if (static_cast<int>(std::bit_width(differing)) - std::countr_zero(differing) < kept + kBitsWorthSaving)
    return differing;
  const auto closed = [masks, shifts](std::uint64_t word) {
    std::uint64_t bits = 0;
#pragma GCC unroll 8
    for (std::size_t byte = 0; byte < kWordBytes; ++byte) bits |= (word & masks[byte]) >> shifts[byte];
    return bits;
  };
  for (Entry& entry : entries) entry.word = closed(entry.word);
  return closed(differing);
}

// A most-significant-digit radix sort. Its entries' keys agree before their words, which end at byte `depth`.
struct RadixSort {
  static constexpr std::size_t kFewEntries = 24;
  static constexpr std::size_t kManyEntries = std::size_t{1} << 16;
  static constexpr int kMostDigitBits = 11;
  // Keys that part one at a time would otherwise take quadratic time.
  static constexpr int kMostLevels = 48;

  void sort(std::span<Entry> entries, Entry* spare, std::size_t depth, int level) const {
    if (level > kMostLevels) {
      std::ranges::stable_sort(entries, {}, [&](const Entry& entry) { return key.of(entry.record); });
      return;
    }
    std::uint64_t differing = differing_bits(entries);
    for (; differing == 0; depth += kWordBytes) {
      if (longest <= depth || key.of(entries.front().record).size() <= depth) return;
      for (Entry& entry : entries) entry.word = word_at(key.of(entry.record), depth);
      differing = differing_bits(entries);
    }
    if (entries.size() <= kFewEntries) {
      insertion_sort(entries, spare, depth, level);
    } else {
      if (entries.size() >> kMostDigitBits > 0) differing = close_gaps(entries, differing);
      deal_by_digit(entries, spare, depth, level, differing);
    }
  }

  void insertion_sort(std::span<Entry> entries, Entry* spare, std::size_t depth, int level) const {
    for (std::size_t next = 1; next < entries.size(); ++next) {
      const Entry moving = entries[next];
      std::size_t at = next;
      for (; at > 0 && entries[at - 1].word > moving.word; --at) entries[at] = entries[at - 1];
      entries[at] = moving;
    }
    for (std::size_t first = 0, end = 0; longest > depth && first < entries.size(); first = end) {
      while (end < entries.size() && entries[end].word == entries[first].word) ++end;
      if (end - first > 1) sort(entries.subspan(first, end - first), spare + first, depth, level + 1);
    }
  }

  void deal_by_digit(std::span<Entry> entries, Entry* spare, std::size_t depth, int level,
                     std::uint64_t differing) const {
    const int top = static_cast<int>(std::bit_width(differing));
    const int span = top - std::countr_zero(differing);
    const int bits = std::min({span, static_cast<int>(std::bit_width(entries.size())) + 1, kMostDigitBits});
    const std::size_t buckets = std::size_t{1} << bits;
    const auto digit = [shift = top - bits, mask = buckets - 1](const Entry& entry) {
      return (entry.word >> shift) & mask;
    };
    std::array<std::size_t, std::size_t{1} << kMostDigitBits> ends;
    std::fill_n(ends.begin(), buckets, 0);
    for (const Entry& entry : entries) ++ends[digit(entry)];
    for (std::size_t bucket = 0, next = 0; bucket < buckets; ++bucket) next += std::exchange(ends[bucket], next);
    for (const Entry& entry : entries) spare[ends[digit(entry)]++] = entry;

    const bool is_settled = bits == span && longest <= depth;
    const auto sort_buckets = [&](std::size_t first_bucket, std::size_t end_bucket) {
      std::size_t first = first_bucket == 0 ? 0 : ends[first_bucket - 1];
      std::copy(spare + first, spare + ends[end_bucket - 1], entries.data() + first);
      for (std::size_t bucket = first_bucket; !is_settled && bucket < end_bucket; first = ends[bucket++]) {
        if (ends[bucket] - first > 1)
          sort(entries.subspan(first, ends[bucket] - first), spare + first, depth, level + 1);
      }
    };
    if (entries.size() < kManyEntries) return sort_buckets(0, buckets);
    const std::size_t tasks = std::min<std::size_t>(buckets, 128);
    parallel_for(static_cast<std::int64_t>(tasks),
                 [&](std::size_t task) { sort_buckets(task * buckets / tasks, (task + 1) * buckets / tasks); });
  }

  SortKey key;
  std::size_t longest;  // of the keys
};

}  // namespace

template <class ForEachRecord>
void KeySorter::sort_entries(std::size_t count, Record first, Record another, const ForEachRecord& for_each_record,
                             const SortKey& sort_key) {
  const SortKey key = sort_key;
  resize_discarding(entries_, count);
  resize_discarding(spare_, count);
  // Keys often start alike, if only with a marker, and past that many fit one word. Two of them give a guess.
  const std::uint64_t start = word_at(key.of(first), 0);
  std::uint64_t differing = start ^ word_at(key.of(another), 0);
  const auto shared_bytes = [&differing] { return static_cast<std::size_t>(std::countl_zero(differing)) / 8; };
  std::size_t skipped = std::min(shared_bytes(), left_of(key.of(first).size(), kWordBytes));
  std::size_t longest = 0;
  Entry* next = entries_.data();
  for_each_record([&, skipped](Record record) {
    const std::string_view bytes = key.of(record);
    differing |= start ^ word_at(bytes, 0);
    longest = std::max(longest, bytes.size());
    *next++ = {word_at(bytes, skipped), record};
  });
  if (shared_bytes() < skipped) {
    skipped = shared_bytes();
    for (Entry& entry : entries_) entry.word = word_at(key.of(entry.record), skipped);
  }
  RadixSort{key, longest}.sort(entries_, spare_.data(), skipped + kWordBytes, 0);
}

void KeySorter::sort(std::span<Record> records, const SortKey& key) {
  if (std::ranges::is_sorted(records, {}, [&](Record record) { return key.of(record); })) return;
  sort_entries(
      records.size(), records.front(), records.back(),
      [&](const auto& visit) { std::ranges::for_each(records, visit); }, key);
  std::ranges::transform(entries_, records.begin(), &Entry::record);
}

std::span<const Record> KeySorter::sorted(std::span<const Run> runs, const SortKey& key) {
  std::size_t count = 0;
  for (const Run& run : runs) count += run.rows;
  if (count == 0) return {};
  const trace::Scope sorting(kSort, static_cast<std::int64_t>(count));
  const auto for_each_record = [runs, layout = key.layout](const auto& visit) {
    // The place of a record is known only once the last one's size has been read, so misses would not overlap.
    constexpr std::size_t kPrefetchBytes = 1024;
    for (const Run run : runs) {
      throw_if_cancelled();
      Record record = run.first;
      for (std::size_t row = 0; row < run.rows; ++row, record = layout.next(record)) {
        __builtin_prefetch(record + kPrefetchBytes);
        visit(record);
      }
    }
  };
  const Run last = runs.back();
  sort_entries(count, runs.front().first, last.rows > 1 ? key.layout.next(last.first) : last.first, for_each_record,
               key);
  // The spare entries have served, so their memory can hold the result.
  auto* records = reinterpret_cast<Record*>(spare_.data());
  for (std::size_t at = 0; at < count; ++at) new (static_cast<void*>(records + at)) Record(entries_[at].record);
  return {records, count};
}

}  // namespace fanfold::shuffle
