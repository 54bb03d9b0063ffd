#include <array>
#include <limits>

#include "checks.h"
#include "exact_scratch.h"
#include "reference.h"
#include "shuffle/device/algorithms.h"

namespace fanfold::gpu_check {
namespace {

constexpr Type kInt64{"int64", Kind::signed_integer, 8};
constexpr Type kUint32{"uint32", Kind::unsigned_integer, 4};
constexpr Type kUint64{"uint64", Kind::unsigned_integer, 8};
constexpr Type kSeconds{"seconds", Kind::signed_integer, 8, Meaning::seconds};
constexpr Type kDate64{"date64", Kind::signed_integer, 8, Meaning::date_in_milliseconds};
constexpr Type kDecimal{"decimal128 of 18 digits", Kind::signed_integer, 16, Meaning::short_decimal};
constexpr Type kString{"string", Kind::strings, 4};
constexpr Type kNested{"nested", Kind::packed, 8};
constexpr std::array kKeyTypes{
    Type{"null", Kind::nothing},
    Type{"boolean", Kind::boolean},
    Type{"int8", Kind::signed_integer, 1},
    Type{"int16", Kind::signed_integer, 2},
    Type{"int32", Kind::signed_integer, 4},
    kInt64,
    Type{"uint8", Kind::unsigned_integer, 1},
    Type{"uint16", Kind::unsigned_integer, 2},
    kUint32,
    kUint64,
    Type{"float16", Kind::real, 2},
    Type{"float32", Kind::real, 4},
    Type{"float64", Kind::real, 8},
    Type{"decimal32", Kind::signed_integer, 4, Meaning::short_decimal},
    kDecimal,
    Type{"decimal128", Kind::signed_integer, 16, Meaning::long_decimal},
    Type{"decimal256", Kind::signed_integer, 32, Meaning::long_decimal},
    kSeconds,
    Type{"time32", Kind::signed_integer, 4, Meaning::milliseconds},
    Type{"nanoseconds", Kind::signed_integer, 8, Meaning::nanoseconds},
    kDate64,
    Type{"3 bytes", Kind::bytes, 3},
    Type{"70 bytes", Kind::bytes, 70},
    kString,
    Type{"large string", Kind::strings, 8},
};

const Type& any_type(Random& random) { return kKeyTypes[random() % kKeyTypes.size()]; }

// Some uint64s are too large for Iceberg, which check_hashes() sees to.
bool can_hash(Hash hash, const Type& type) {
  if (hash != Hash::iceberg) return hash == Hash::fanfold || type.kind != Kind::real || type.width > 2;
  return type.kind != Kind::real && type.kind != Kind::boolean && (type.kind != kUint64.kind || type.width < 8);
}

std::unique_ptr<Dealing> deal(const Batch& batch, Scratch& scratch, const std::vector<bool>& unwanted = {}) {
  return thrust_algorithms().deal(upload(batch, 0, batch.rows, scratch), layout_of(batch), batch.modulus + 1, unwanted,
                                  scratch);
}

// Into three chunks, at odd addresses, between bytes that must stay. The second partition is in none.
void check_chunks(Runtime& runtime, const Sample& sample, Random& random, const std::string& what) {
  const std::uint32_t partitions = sample.batch.modulus + 1;
  std::vector<bool> unwanted(random() % 3 == 0 ? partitions : 0);
  for (std::size_t at = 0; at < unwanted.size(); at += 3) unwanted[at] = true;
  std::vector<Row> rows = rows_of(sample);
  std::erase_if(rows, [&](const Row& row) { return !unwanted.empty() && unwanted[row.partition]; });

  ExactScratch scratch(runtime);
  const auto dealing = deal(sample.batch, scratch, unwanted);
  const std::uint32_t middle = (partitions + 2) / 2;
  std::vector<ChunkPlace> places{{middle, partitions}, {0, 1}, {2, middle}};
  std::vector<std::size_t> starts;
  std::string expected;
  for (const ChunkPlace& place : places) {
    const std::string chunk = chunk_of(rows, place.first, place.end);
    const std::size_t table_bytes = (place.end - place.first + 1) * sizeof(Volume);
    require(table_bytes + dealing->volume(place.first, place.end).bytes == chunk.size(), what + ": a wrong volume");
    starts.push_back(expected.append(random() % 8, '#').size());
    expected += chunk;
  }
  char* const chunks = scratch.send(std::string(expected.size(), '#'));
  for (std::size_t at = 0; at < places.size(); ++at) places[at].bytes = chunks + starts[at];
  dealing->write(places);
  require_same(scratch.fetch(chunks, expected.size()), expected, what);
}

void check_sorted(Runtime& runtime, const Sample& sample, SortKey::Field field, Random& random,
                  const std::string& what) {
  const std::vector<Row> rows = rows_of(sample);
  ExactScratch scratch(runtime);
  std::vector<DeviceRun> runs;
  for (std::size_t first = 0; first < rows.size();) {
    const std::size_t count = std::min<std::size_t>(random() % ((rows.size() / 2) + 2), rows.size() - first);
    const std::size_t gap = random() % 8;
    std::string records(gap, '#');
    for (std::size_t row = first; row < first + count; ++row) records += rows[row].record;
    runs.push_back({scratch.send(records) + gap, {records.size() - gap, count}});
    first += count;
  }
  const std::string expected = '#' + sorted_records(rows, field);
  char* const sorted = scratch.send(std::string(expected.size(), '#'));
  scratch.device_bytes = 0;
  thrust_algorithms().sort(runs, {layout_of(sample.batch), field}, sorted + 1, scratch);
  require(scratch.device_bytes <= Algorithms::sort_bytes(rows.size(), runs.size()), what + ": too much memory");
  require_same(scratch.fetch(sorted, expected.size()), expected, what);
}

// Empty if the device refuses the value.
std::optional<std::uint32_t> partition_of(Runtime& runtime, Hash hash, const Type& type, const std::string& value) {
  struct Refusal {};
  Random random;
  Sample sample(1, random);
  sample.batch.hash = hash;
  sample.batch.modulus = 9973;
  sample.batch.hashed = {{sample.add(type, {Cell(value)})}};
  sample.batch.refuse_keys = [] { throw Refusal(); };
  ExactScratch scratch(runtime);
  try {
    const auto dealing = deal(sample.batch, scratch);
    std::uint32_t partition = 0;
    while (partition < sample.batch.modulus && dealing->volume(0, partition + 1).rows == 0) ++partition;
    return partition;
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

}  // namespace

std::string check_hashes(Runtime& runtime) {
  const auto expect = [&](Hash hash, const Type& type, const std::string& value, std::int32_t published) {
    const std::int32_t partition =
        hash == Hash::spark ? ((published % 9973) + 9973) % 9973 : (published & 0x7fffffff) % 9973;
    require(partition_of(runtime, hash, type, value) == static_cast<std::uint32_t>(partition),
            std::string("a published hash of ") + type.name);
  };
  expect(Hash::spark, kInt64, bytes_of(std::int64_t{-1}), -939490007);
  expect(Hash::spark, {"int32", Kind::signed_integer, 4}, bytes_of(1), -559580957);
  expect(Hash::spark, {"float32", Kind::real, 4}, bytes_of(1.0F), -466301895);
  expect(Hash::iceberg, kInt64, bytes_of(std::int64_t{34}), 2017239379);
  expect(Hash::iceberg, kDecimal, bytes_of(std::array<std::int64_t, 2>{1420, 0}), -500754589);
  expect(Hash::iceberg, kSeconds, bytes_of(std::int64_t{1'510'871'468}), -2047944441);
  expect(Hash::iceberg, kString, "iceberg", 1210000089);

  const auto takes = [&](Hash hash, const Type& type, std::int64_t value) {
    return partition_of(runtime, hash, type, bytes_of(value)).has_value();
  };
  const std::int64_t most_seconds = std::numeric_limits<std::int64_t>::max() / 1'000'000;
  const std::int64_t too_late = (std::int64_t{1} << 31) * 86'400'000;
  for (const Hash hash : {Hash::spark, Hash::iceberg}) {
    for (const std::int64_t sign : {1, -1}) {
      require(takes(hash, kSeconds, sign * most_seconds) && !takes(hash, kSeconds, sign * (most_seconds + 1)),
              "the range of times");
    }
    require(takes(hash, kDate64, too_late - 1) && !takes(hash, kDate64, too_late), "the range of dates");
    require(takes(hash, kUint64, -1) == (hash == Hash::spark), "the range of uint64");
  }
  return "Spark's and Iceberg's published values, and the keys that they refuse";
}

std::string check_partitioning(Runtime& runtime, std::size_t rows) {
  // Each width of the radix sort's key, and the edges between them.
  constexpr std::array<std::uint32_t, 8> kModuli{1, 10, 100, 252, 253, 1000, 65'532, 65'533};
  Random random;
  int cases = 0;
  for (const Hash hash : {Hash::fanfold, Hash::spark, Hash::iceberg, Hash::given}) {
    for (const Type& type : kKeyTypes) {
      if (hash != Hash::given && !can_hash(hash, type)) continue;
      Sample sample(hash == Hash::given ? (&type - kKeyTypes.data()) : rows + (random() % 64), random);
      Batch& batch = sample.batch;
      batch.hash = hash;
      batch.modulus = kModuli[cases++ % kModuli.size()];
      const std::uint32_t key = sample.add(type, random() % 4 != 0);
      batch.hashed = {{key}};
      if (hash == Hash::given) {
        std::vector<Cell> chosen(batch.rows);
        for (Cell& cell : chosen) cell = bytes_of(static_cast<std::uint32_t>(random() % batch.modulus));
        batch.hashed = {{sample.add(kUint32, chosen)}};
      } else if (const Type& second = any_type(random);
                 hash != Hash::iceberg && can_hash(hash, second) && cases % 3 == 0) {
        batch.hashed.push_back({sample.add(second, true)});
      }
      if (random() % 2 == 0) batch.key = {{key}};
      if (random() % 2 == 0) batch.order = {{sample.add(any_type(random), true), true}, {key, false}};
      batch.payload = {key};
      for (std::size_t more = random() % 2 == 0 ? 1 : 9; more > 0; --more) {
        batch.payload.push_back(sample.add(random() % 12 == 0 ? kNested : any_type(random), random() % 2 == 0));
      }
      check_chunks(runtime, sample, random, "case " + std::to_string(cases) + ", by " + type.name);
    }
  }
  return std::to_string(cases) + " batches, with every type as key and as payload, in each hash mode";
}

std::string check_sorting(Runtime& runtime, std::size_t rows) {
  Random random;
  int cases = 0;
  for (const Type& type : kKeyTypes) {
    for (const std::size_t parts : {1, 2, 5}) {
      Sample sample(++cases % 7 == 0 ? cases / 7 - 1 : rows + (random() % 64), random);
      Batch& batch = sample.batch;
      std::vector<KeyPart> key{{sample.add(type, random() % 2 == 0), random() % 2 == 0}};
      while (key.size() < parts) key.push_back({sample.add(any_type(random), true), random() % 2 == 0});
      batch.hashed = {{key[0].column}};
      const auto field = cases % 2 == 0 ? SortKey::Field::key : SortKey::Field::order;
      batch.key = key;
      if (random() % 2 == 0) batch.order = {{sample.add(any_type(random), true)}};
      if (field == SortKey::Field::order) std::swap(batch.key, batch.order);
      // It tells apart rows whose keys tie.
      batch.payload = {sample.add(kInt64, false), sample.add(any_type(random), true)};
      check_sorted(runtime, sample, field, random, "case " + std::to_string(cases) + ", by " + type.name);
    }
  }
  return std::to_string(cases) + " sorts, on keys of fixed and variable width in both directions";
}

std::string check_running_out(Runtime& runtime) {
  Random random;
  Sample sample(300, random);
  sample.batch.payload = {sample.add({"large string", Kind::strings, 8}, true)};
  sample.batch.hashed = sample.batch.order = {{0}};
  const std::string expected = sorted_records(rows_of(sample), SortKey::Field::order);
  for (std::size_t allowed = 0;; ++allowed) {
    ExactScratch scratch(runtime);
    scratch.allocations_left = allowed;
    try {
      const auto dealing = deal(sample.batch, scratch);
      const Volume volume = dealing->volume(0, 1);
      const std::array places{ChunkPlace{0, 1, scratch.allocate(Memory::device, (2 * sizeof(Volume)) + volume.bytes)}};
      dealing->write(places);
      const std::array runs{DeviceRun{places[0].bytes + (2 * sizeof(Volume)), volume}};
      char* const sorted = scratch.allocate(Memory::device, volume.bytes);
      thrust_algorithms().sort(runs, {layout_of(sample.batch), SortKey::Field::order}, sorted, scratch);
      require_same(scratch.fetch(sorted, volume.bytes), expected, "after running out");
      return "each of " + std::to_string(allowed) + " allocations failed in turn, and was caught";
    } catch (const std::bad_alloc&) {
      require(scratch.allocations_left == SIZE_MAX, "the device itself is out of memory");
    }
  }
}

}  // namespace fanfold::gpu_check
