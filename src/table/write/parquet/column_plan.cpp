#include "table/write/parquet/column_plan.h"

#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/compression.h>
#include <parquet/encoding.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>

#include "table/status.h"
#include "table/write/parquet/value_numbers.h"

namespace fanfold::table {
namespace {

using Encoding = ColumnPlan::Encoding;
using Values = std::vector<std::string_view>;

// Anything but plain bytes costs time to write and to read, so it must bring the size down to this share.
constexpr double kEncodingPaysAt = 0.8;
constexpr double kSnappyPaysAt = 0.9;
constexpr std::size_t kStretchBytes = std::size_t{64} << 10;

// The size of something, and what snappy makes of it.
struct Trial {
  double bytes = 0;
  double compressed = 0;

  [[nodiscard]] bool snappy_pays() const { return compressed < kSnappyPaysAt * bytes; }
  [[nodiscard]] double best() const { return snappy_pays() ? compressed : bytes; }
  [[nodiscard]] Trial scaled_to(double size) const { return {size, bytes > 0 ? size * compressed / bytes : 0}; }
  Trial operator+(const Trial& other) const { return {bytes + other.bytes, compressed + other.compressed}; }
};

Trial try_snappy(std::string_view bytes) {
  static const auto snappy = checked(arrow::util::Codec::Create(arrow::Compression::SNAPPY));
  const auto* input = reinterpret_cast<const std::uint8_t*>(bytes.data());
  std::vector<std::uint8_t> output(snappy->MaxCompressedLen(std::ssize(bytes), input));
  const std::int64_t size = checked(snappy->Compress(std::ssize(bytes), input, std::ssize(output), output.data()));
  return {static_cast<double>(bytes.size()), static_cast<double>(size)};
}

std::int64_t as_integer(std::string_view value, bool is_unsigned) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, value.data(), value.size());
  const auto unused = static_cast<int>(64 - (8 * value.size()));
  return static_cast<std::int64_t>(bits << unused) >> unused & (is_unsigned ? ~std::uint64_t{0} >> unused : ~0ULL);
}

// Sizes a row group's worth of one leaf in each encoding.
class Sample {
 public:
  Sample(const LeafValues& leaf, int integer_bytes)
      : leaf_(leaf),
        integer_bytes_(integer_bytes),
        is_unsigned_(arrow::is_unsigned_integer(leaf.type().id())),
        has_lengths_(leaf.type().bit_width() <= 0) {
    take_neighbours();
    scatter();
    if (neighbours_.empty()) neighbours_ = scattered_;
  }

  [[nodiscard]] bool is_empty() const { return scattered_.empty(); }

  [[nodiscard]] Trial plain() const { return for_row_group(try_snappy(plain_bytes(neighbours_))); }

  [[nodiscard]] Trial delta() const {
    std::vector<std::int64_t> integers;
    integers.reserve(neighbours_.size());
    for (const std::string_view value : neighbours_) integers.push_back(as_integer(value, is_unsigned_));
    const auto encoder = parquet::MakeTypedEncoder<parquet::Int64Type>(parquet::Encoding::DELTA_BINARY_PACKED);
    encoder->Put(integers.data(), static_cast<int>(integers.size()));
    return for_row_group(try_snappy(encoder->FlushValues()->ToString()));
  }

  // Empty if the dictionary would overflow, or values hardly repeat.
  [[nodiscard]] std::optional<Trial> dictionary() const {
    double runs = 1;
    for (std::size_t at = 1; at < neighbours_.size(); ++at) runs += neighbours_[at] != neighbours_[at - 1] ? 1 : 0;
    runs *= present_ / static_cast<double>(neighbours_.size());
    // Sorted values can all differ in a scattered sample, yet be no more than their runs.
    const double distinct = std::min(estimate_distinct(), runs);
    if (distinct > kEncodingPaysAt * present_) return std::nullopt;

    ValueNumbers numbers(neighbours_.size());
    std::vector<std::uint16_t> indexes;
    indexes.reserve(neighbours_.size());
    for (const std::string_view value : neighbours_) indexes.push_back(numbers.number_of(value));
    const Trial entries = try_snappy(plain_bytes(numbers.values()));
    const double dictionary_bytes = entries.bytes / static_cast<double>(numbers.values().size()) * distinct;
    if (dictionary_bytes > kMostDictionaryBytes) return std::nullopt;
    const double bits = std::bit_width(static_cast<std::uint64_t>(distinct));
    const double packed_bytes = present_ * bits / 8;
    // Parquet run-length encodes only runs of eight or more.
    const double index_bytes = present_ >= 8 * runs ? std::min(packed_bytes, runs * (2 + (bits / 8))) : packed_bytes;
    return entries.scaled_to(dictionary_bytes) + index_trial(indexes, numbers.values().size()).scaled_to(index_bytes);
  }

 private:
  // A small share of the values, or the trials would cost more than the writing.
  void take_neighbours() {
    constexpr std::int64_t kShare = 32;
    constexpr std::int64_t kShortest = 128;
    constexpr std::int64_t kLongest = 1024;
    const std::int64_t length = std::clamp(leaf_.size() / kShare, kShortest, kLongest);
    const std::int64_t stride = length < kLongest ? leaf_.size() : (leaf_.size() + 1) / 2;
    for (std::int64_t first = 0; first < leaf_.size(); first += stride) {
      std::size_t bytes = 0;
      for (const std::string_view value : leaf_.stretch(first, length)) {
        neighbours_.push_back(value);
        bytes += value.size();
        if (bytes >= kStretchBytes) break;
      }
    }
  }

  // With four times the root of the size, pairs of equal values turn up whenever a dictionary could pay.
  void scatter() {
    constexpr std::int64_t kFewest = 128;
    const std::int64_t size = leaf_.size();
    const std::int64_t count = std::min(size, std::max(kFewest, static_cast<std::int64_t>(4 * std::sqrt(size))));
    std::minstd_rand jitter;  // an even stride could fall in step with the data
    for (std::int64_t at = 0; at < count; ++at) {
      const std::int64_t first = at * size / count;
      const std::int64_t width = ((at + 1) * size / count) - first;
      const auto value = leaf_.at(first + (jitter() % width));
      if (!value) continue;
      __builtin_prefetch(value->data());
      scattered_.push_back(*value);
    }
    present_ = count == 0 ? 0 : static_cast<double>(size) * scattered_.size() / count;
  }

  // Chao's estimate for sampling without replacement: the more values are seen once for each seen twice, the more
  // remain unseen.
  [[nodiscard]] double estimate_distinct() const {
    ValueNumbers numbers(scattered_.size());
    std::vector<int> counts(scattered_.size());
    for (const std::string_view value : scattered_) ++counts[numbers.number_of(value)];
    const auto once = static_cast<double>(std::ranges::count(counts, 1));
    const auto twice = static_cast<double>(std::ranges::count(counts, 2));
    const auto seen = static_cast<double>(numbers.values().size());
    const double share = scattered_.size() / present_;
    if (once == 0 || share >= 1) return seen;
    return seen + (once * once / ((2 * twice) + (once * share / (1 - share))));
  }

  [[nodiscard]] std::string plain_bytes(const Values& values) const {
    std::string bytes;
    bytes.reserve(values.size() * sizeof(std::int64_t));
    const auto append = [&](std::int64_t number, int size) { bytes.append(reinterpret_cast<char*>(&number), size); };
    for (const std::string_view value : values) {
      if (integer_bytes_ > 0) {
        append(as_integer(value, is_unsigned_), integer_bytes_);
        continue;
      }
      if (has_lengths_) append(std::ssize(value), sizeof(std::int32_t));
      bytes += value;
    }
    return bytes;
  }

  // Bit-packed, as they would be, with runs left to Parquet.
  static Trial index_trial(const std::vector<std::uint16_t>& indexes, std::size_t distinct) {
    constexpr std::size_t kShortestRun = 8;
    const int bits = std::bit_width(distinct - 1);
    std::string packed;
    std::uint32_t pending = 0;
    int pending_bits = 0;
    for (std::size_t at = 0, run = 0; at < indexes.size(); ++at) {
      run = at > 0 && indexes[at] == indexes[at - 1] ? run + 1 : 0;
      if (run >= kShortestRun) continue;
      pending |= std::uint32_t{indexes[at]} << pending_bits;
      for (pending_bits += bits; pending_bits >= 8; pending_bits -= 8, pending >>= 8) {
        packed += static_cast<char>(pending);
      }
    }
    return packed.empty() ? Trial{1, 1} : try_snappy(packed);
  }

  [[nodiscard]] Trial for_row_group(const Trial& trial) const {
    return trial.scaled_to(trial.bytes * present_ / static_cast<double>(neighbours_.size()));
  }

  const LeafValues& leaf_;
  int integer_bytes_;
  bool is_unsigned_;
  bool has_lengths_;
  Values neighbours_;
  Values scattered_;
  double present_ = 0;  // about how many values of the row group are not null
};

}  // namespace

ColumnPlan plan_column(const LeafValues& values, int integer_bytes) {
  // So few that a dictionary's page header would outweigh any gain.
  constexpr std::int64_t kFewValues = 16;
  const arrow::Type::type id = values.type().id();
  if (id == arrow::Type::DICTIONARY) return {Encoding::dictionary};
  if (values.size() < kFewValues && values.type().bit_width() > 0) return {Encoding::plain, false};
  const Sample sample(values, integer_bytes);
  // Values that the sample missed may be anything.
  if (sample.is_empty()) return {values.type().bit_width() > 0 ? Encoding::plain : Encoding::dictionary};

  Encoding encoding = Encoding::plain;
  Trial chosen = sample.plain();
  const auto consider = [&](Encoding other, const Trial& trial) {
    const double to_beat = encoding == Encoding::plain ? kEncodingPaysAt * chosen.bytes : chosen.best();
    if (trial.best() >= std::min(to_beat, chosen.best())) return;
    encoding = other;
    chosen = trial;
  };
  if (integer_bytes > 0) consider(Encoding::delta, sample.delta());
  if (id != arrow::Type::BOOL && values.size() >= kFewValues) {
    if (const std::optional<Trial> trial = sample.dictionary()) consider(Encoding::dictionary, *trial);
  }
  return {encoding, chosen.snappy_pays()};
}

}  // namespace fanfold::table
