#include "jobs/common/device_batch.h"

#include <arrow/array/concatenate.h>
#include <arrow/extension/uuid.h>
#include <arrow/extension_type.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "../table/support.h"
#include "shuffle/device/algorithms.h"
#include "shuffle/device/workspace.h"
#include "shuffle/partitioner.h"
#include "table/keys/codec.h"
#include "table/rows/row_codec.h"

// The device must make the very chunks that the CPU's codecs and Partitioner do, of every Arrow type.
namespace fanfold::jobs {
namespace {

using arrow::ArrayVector;
using table::array_of;
using table::fields_of;
using table::HashMode;
namespace device = shuffle::device;

constexpr std::uint32_t kPartitions = 37;
constexpr std::int64_t kRows = 21;

// A slice that starts within a byte of the bitmaps.
std::shared_ptr<arrow::Array> repeated(const std::shared_ptr<arrow::Array>& values) {
  return table::checked(arrow::Concatenate(ArrayVector(32, values)))->Slice(11, kRows);
}

ArrayVector samples() {
  using namespace arrow;
  const FieldVector members{field("n", int16()), field("s", utf8())};
  ArrayVector arrays{
      array_of(null(), "[null]"),
      array_of(boolean(), "[true, null, false, true, true]"),
      array_of(uint32(), "[4294967295, 0, 7]"),
      array_of(uint64(), "[18446744073709551615, null, 9223372036854775808, 1]"),
      array_of(date64(), "[-86400000, null, 0, 1641600000000]"),
      array_of(decimal32(9, 2), R"(["1.28", null, "-1234567.89", "0.00"])"),
      array_of(decimal64(18, 2), R"(["1.28", null, "-1234567890123456.78"])"),
      array_of(decimal128(18, 2), R"(["1.28", null, "-1234567890123456.78"])"),
      array_of(decimal128(30, 2), R"(["1.28", null, "-1234567890123456789012345.67", "0.00"])"),
      array_of(decimal256(38, 0), R"(["1", "-129", null, "12345678901234567890123456789012345678"])"),
      array_of(decimal256(50, 0), R"(["-1", null, "12345678901234567890123456789012345678901234567890"])"),
      array_of(day_time_interval(), "[[1, 2], null, [-1, -2]]"),
      array_of(month_day_nano_interval(), "[[1, 2, 3], null, [-1, -2, -3]]"),
      array_of(fixed_size_binary(0), R"(["", null, ""])"),
      array_of(fixed_size_binary(3), R"(["abc", null, "\u0000\u0001f"])"),
      array_of(fixed_size_binary(64), text(R"(["{}", null])", std::string(64, 'w'))),
      array_of(fixed_size_binary(65), text(R"(["{}", null])", std::string(65, 'w'))),
      ExtensionType::WrapArray(extension::uuid(), array_of(fixed_size_binary(16), R"([null, "0123456789abcdef"])")),
      array_of(list(list(utf8_view())), R"([[["a", null], null, []], null, [["more than twelve bytes"]], []])"),
      array_of(fixed_size_list(int32(), 2), "[[1, 2], null, [null, 4], [5, 6]]"),
      array_of(map(utf8(), list(int8())), R"([[["a", [1]], ["b", null]], null, []])"),
      array_of(struct_({}), "[{}, null]"),
      array_of(struct_(members), R"([[1, "a"], null, [null, "c"], [4, null]])"),
      array_of(dense_union(members, {5, 2}), R"([[5, 1], [2, "two"], [5, null]])"),
  };
  for (const auto& type : {int8(), int16(), int32(), int64(), date32(), month_interval()}) {
    arrays.push_back(array_of(type, "[1, null, 0, 127, -128]"));
  }
  for (const auto& type : {uint8(), uint16(), time32(TimeUnit::SECOND), time32(TimeUnit::MILLI),
                           time64(TimeUnit::MICRO), time64(TimeUnit::NANO)}) {
    arrays.push_back(array_of(type, "[1, null, 0, 255]"));
  }
  for (const auto unit : TimeUnit::values()) {
    for (const auto& type : {timestamp(unit, "UTC"), duration(unit)}) {
      arrays.push_back(array_of(type, "[-1, null, -1000, 1510871468001, 0]"));
    }
  }
  for (const auto& type : {float16(), float32(), float64()}) {
    arrays.push_back(array_of(type, "[1.5, null, 0.0, -0.0, NaN, -Inf, Inf, -3e-7, 1e-42]"));
  }
  for (const auto& type : {utf8(), large_binary(), utf8_view()}) {
    arrays.push_back(array_of(type, text(R"(["", null, "a\u0000\u0001é", "{}", "tea"])", std::string(20'000, 's'))));
  }
  for (auto& array : arrays) array = repeated(array);
  return arrays;
}

struct Job {
  HashMode mode;
  ArrayVector keys;
  ArrayVector order;  // descending
  ArrayVector payload;

  table::Placement placement{mode, fields_of(keys), kPartitions};
  table::KeyCodec key_codec{mode == HashMode::fanfold ? fields_of(keys) : arrow::FieldVector()};
  std::vector<bool> descending = std::vector(order.size(), true);
  table::KeyCodec order_codec{fields_of(order), descending};
  table::RowCodec row_codec{fields_of(payload)};
  shuffle::RecordLayout layout{row_codec.head_bytes(), key_codec.width(), order_codec.width(),
                               row_codec.has_tail() ? table::kVariableWidth : 0};
};

std::string chunk_from_cpu(const Job& job) {
  table::EncodedKeys keys;
  table::EncodedKeys order;
  job.key_codec.encode(job.keys, kRows, keys);
  job.order_codec.encode(job.order, kRows, order);
  std::vector<std::uint32_t> chosen(kRows);
  job.placement.place(job.keys, keys, chosen);
  table::RowPacker packer(job.row_codec);
  packer.begin(job.payload, kRows);
  const auto write = [&](std::size_t first, std::span<char* const> heads, std::span<char*> tails) {
    packer.write(first, heads, tails);
  };
  const shuffle::Columns columns{keys, order, packer.tail_sizes(), write};
  const shuffle::PartitionRange all{0, job.placement.outcomes()};
  shuffle::Partitioner partitioner(job.layout, all.end);
  partitioner.count(chosen, columns);
  std::string chunk(partitioner.chunk_bytes(all), 0);
  partitioner.lay_out(all, chunk.data());
  partitioner.scatter(columns);
  return chunk;
}

class DeviceBatchTest : public testing::Test {
 protected:
  std::string chunk_from_device(const Job& job) {
    DeviceBatch batch(kRows);
    batch.place_by(job.placement, job.keys);
    batch.set_key(job.keys);
    batch.set_order(job.order, job.descending);
    batch.set_payload(job.payload);
    const std::uint32_t partitions = job.placement.outcomes();
    std::string chunk;
    EXPECT_TRUE(gpu_.run([&](device::Workspace& space) {
      const auto dealing =
          device::thrust_algorithms().deal(upload(batch.batch(), 0, kRows, space), job.layout, partitions, {}, space);
      chunk.resize(shuffle::Chunk::table_bytes(partitions) + dealing->volume(0, partitions).bytes);
      const device::ChunkPlace place{0, partitions, space.allocate(device::Memory::device, chunk.size())};
      dealing->write({&place, 1});
      space.download(chunk.data(), place.bytes, chunk.size());
    }));
    return chunk;
  }

  // Returns false if the CPU refuses the keys' types or values. It must then refuse values in the same words.
  bool expect_same(HashMode mode, const ArrayVector& keys, const ArrayVector& order, const ArrayVector& payload) {
    std::unique_ptr<Job> job;
    std::string expected;
    const std::string refusal = table::refusal([&] {
      job = std::make_unique<Job>(mode, keys, order, payload);
      expected = chunk_from_cpu(*job);
    });
    if (!expected.empty()) {
      EXPECT_TRUE(chunk_from_device(*job) == expected) << arrow::schema(fields_of(keys))->ToString();
    } else if (job) {
      EXPECT_EQ(table::refusal([&] { chunk_from_device(*job); }), refusal);
    }
    return !expected.empty();
  }

 private:
  std::unique_ptr<device::Runtime> runtime_ = device::open_host_twin();
  device::Gpu gpu_{*runtime_, std::size_t{8} << 20};
};

TEST_F(DeviceBatchTest, HashesAndEncodesEveryKeyAsTheCpuDoes) {
  const ArrayVector columns = samples();
  for (const auto& [mode, least] : {std::pair{HashMode::fanfold, 40}, {HashMode::spark, 40}, {HashMode::iceberg, 30}}) {
    int taken = 0;
    for (const auto& key : columns) {
      const ArrayVector order = mode == HashMode::fanfold ? ArrayVector{key} : ArrayVector();
      taken += expect_same(mode, {key}, order, {key}) ? 1 : 0;
      expect_same(mode, {columns.back(), key, columns[1]}, {columns[3], columns.back()}, {columns[2]});
    }
    EXPECT_GE(taken, least);
  }
}

TEST_F(DeviceBatchTest, PacksEveryTypeTogetherAsTheCpuDoes) {
  const ArrayVector columns = samples();
  EXPECT_TRUE(expect_same(HashMode::fanfold, {columns[3]}, {}, columns));
  EXPECT_TRUE(expect_same(HashMode::fanfold, {columns[3]}, {columns[3]}, {}));
}

TEST_F(DeviceBatchTest, RefusesKeysThatAreTooLargeInTheCpusWords) {
  for (const auto& type : {arrow::timestamp(arrow::TimeUnit::SECOND), arrow::date64()}) {
    const auto key = repeated(array_of(type, "[0, null, -864000000000000000]"));
    EXPECT_FALSE(expect_same(HashMode::spark, {key}, {}, {key}));
    EXPECT_FALSE(expect_same(HashMode::iceberg, {key}, {}, {key}));
  }
}

}  // namespace
}  // namespace fanfold::jobs
