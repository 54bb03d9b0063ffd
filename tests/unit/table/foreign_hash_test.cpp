#include <arrow/array/array_base.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <vector>

#include "support.h"
#include "table/keys/foreign_keys.h"
#include "table/keys/iceberg_hash.h"
#include "table/keys/placement.h"
#include "table/keys/spark_hash.h"

namespace fanfold::table {
namespace {

using Hashes = std::vector<std::int32_t>;
using Partitions = std::vector<std::uint32_t>;
using enum arrow::TimeUnit::type;

Hashes spark_hashes(const arrow::ArrayVector& columns) {
  std::vector<std::uint32_t> hashes(columns[0]->length(), spark::kSeed);
  for (const auto& column : columns) spark::hash_column(*column->data(), "key", hashes);
  return {hashes.begin(), hashes.end()};
}

Hashes spark_hashes(const std::shared_ptr<arrow::DataType>& type, std::string_view json) {
  return spark_hashes({array_of(type, json)});
}

Partitions place(HashMode mode, const arrow::ArrayVector& keys, std::uint32_t partitions) {
  Partitions chosen(keys[0]->length());
  Placement(mode, fields_of(keys), partitions).place(keys, {}, chosen);
  return chosen;
}

TEST(SparkHash, GivesThePublishedValues) {
  for (const auto& type : {arrow::int8(), arrow::int16(), arrow::int32(), arrow::date32(), arrow::month_interval()}) {
    EXPECT_EQ(spark_hashes(type, "[null, 0, 1, -1]"), (Hashes{42, 933211791, -559580957, -1604776387}));
  }
  for (const auto& type : {arrow::int64(), arrow::timestamp(MICRO), arrow::duration(MICRO)}) {
    EXPECT_EQ(spark_hashes(type, "[0, 1, -1]"), (Hashes{-1670924195, -1712319331, -939490007}));
  }
  EXPECT_EQ(spark_hashes(arrow::boolean(), "[false, true]"), (Hashes{933211791, -559580957}));
  EXPECT_EQ(spark_hashes(arrow::float32(), "[1, -0.0]"), (Hashes{-466301895, 933211791}));
  EXPECT_EQ(spark_hashes(arrow::float64(), "[1, NaN, -0.0]"), (Hashes{-460888942, -1281358385, -1670924195}));
  EXPECT_EQ(spark::hash(42, -std::nan("7")), static_cast<std::uint32_t>(-1281358385));
  for (const auto& type : {arrow::utf8(), arrow::large_binary(), arrow::utf8_view()}) {
    EXPECT_EQ(spark_hashes(type, R"(["", "a", "Spark", "é"])"), (Hashes{142593372, 1485273170, 228093765, 2119106806}));
  }
  EXPECT_EQ(spark_hashes({array_of(arrow::int32(), "[1]"), array_of(arrow::null(), "[null]")}), Hashes{-559580957});
  EXPECT_EQ(spark_hashes({array_of(arrow::utf8(), R"(["Spark"])"), array_of(arrow::list(arrow::int32()), "[[123]]"),
                          array_of(arrow::int32(), "[2]")}),
            Hashes{-1321691492});
}

TEST(SparkHash, ChainsTheMembersOfStructsAndArrays) {
  const auto pair = arrow::struct_({arrow::field("a", arrow::int32()), arrow::field("b", arrow::int32())});
  const Hashes flat = spark_hashes(arrow::list(arrow::int32()), "[[1, 2, 3], [], [4]]");
  const auto nested = array_of(arrow::large_list(pair), "[[[9, 9]], [[1, 2], null, [null, 3]], null, [[4, null]]]");
  EXPECT_EQ(spark_hashes({nested->Slice(1)}), flat);
  EXPECT_EQ(spark_hashes({array_of(pair, "[[9, 9], [1, null], null]")->Slice(1)}), (Hashes{-559580957, 42}));
}

TEST(SparkHash, ReadsOtherTypesAsSparkHoldsThem) {
  EXPECT_EQ(spark_hashes(arrow::uint16(), "[65535]"), spark_hashes(arrow::int32(), "[65535]"));
  EXPECT_EQ(spark_hashes(arrow::uint32(), "[4294967295]"), spark_hashes(arrow::int64(), "[4294967295]"));
  EXPECT_EQ(spark_hashes(arrow::uint64(), "[0, 18446744073709551615]"),
            spark_hashes(arrow::decimal256(20, 0), R"(["0", "18446744073709551615"])"));
  EXPECT_EQ(spark_hashes(arrow::decimal32(5, 2), R"(["-1.25"])"), spark_hashes(arrow::int64(), "[-125]"));
  EXPECT_EQ(spark_hashes(arrow::decimal128(19, 0), R"(["0", "97", "195"])"),
            spark_hashes({array_of(arrow::binary(), "[\"\\u0000\", \"a\", \"\\u0000\xc3\"]")}));
  EXPECT_EQ(spark_hashes(arrow::timestamp(NANO), "[1999, -1]"), spark_hashes(arrow::int64(), "[1, -1]"));
  EXPECT_EQ(spark_hashes(arrow::timestamp(SECOND), "[-2]"), spark_hashes(arrow::int64(), "[-2000000]"));
  EXPECT_EQ(spark_hashes(arrow::date64(), "[-86400000]"), spark_hashes(arrow::int32(), "[-1]"));
}

TEST(SparkHash, PartitionsByThePositiveRemainder) {
  EXPECT_EQ(place(HashMode::spark, {array_of(arrow::int32(), "[null, 0, 1, -1]")}, 10), (Partitions{2, 1, 3, 3}));
}

TEST(IcebergHash, GivesThePublishedValues) {
  constexpr std::uint32_t kBuckets = std::numeric_limits<std::int32_t>::max();
  const auto expect_hash = [](const std::shared_ptr<arrow::DataType>& type, std::string_view value, std::int32_t hash) {
    EXPECT_EQ(place(HashMode::iceberg, {array_of(type, text("[{}, null]", value))}, kBuckets),
              (Partitions{hash & kBuckets, kBuckets}))
        << type->ToString();
  };
  for (const auto& type : {arrow::int8(), arrow::int32(), arrow::int64(), arrow::uint64()}) {
    expect_hash(type, "34", 2017239379);
  }
  for (const auto& type : {arrow::decimal32(4, 2), arrow::decimal128(38, 2)})
    expect_hash(type, R"("14.20")", -500754589);
  expect_hash(arrow::date32(), "17486", -653330422);
  expect_hash(arrow::time32(SECOND), "81068", -662762989);
  expect_hash(arrow::time64(MICRO), "81068000000", -662762989);
  expect_hash(arrow::timestamp(MILLI), R"("2017-11-16T22:31:08")", -2047944441);
  expect_hash(arrow::timestamp(MICRO), R"("2017-11-16T22:31:08.000001")", -1207196810);
  expect_hash(arrow::timestamp(MICRO, "-08:00"), R"("2017-11-16T14:31:08-08:00")", -2047944441);
  expect_hash(arrow::timestamp(NANO), R"("2017-11-16T22:31:08.000001001")", -1207196810);
  expect_hash(arrow::utf8(), R"("iceberg")", 1210000089);
  expect_hash(arrow::utf8_view(), R"("34")", -427558391);
  expect_hash(arrow::binary(), R"("\u0000\u0001\u0002\u0003")", -188683207);
  expect_hash(arrow::fixed_size_binary(4), R"("\u0000\u0001\u0002\u0003")", -188683207);
  EXPECT_EQ(iceberg::hash("\xf7\x9c\x3e\x09\x67\x7c\x4b\xbd\xa4\x79\x3f\x34\x9c\xb7\x85\xe7", 16), 1488055340);

  // The specification also hashes true, 1.0 and 0.0, though it does not bucket them.
  EXPECT_EQ(iceberg::hash(1), 1392991556);
  EXPECT_EQ(iceberg::hash(0x3ff0000000000000), static_cast<std::uint32_t>(-142385009));
  EXPECT_EQ(iceberg::hash(0), 1669671676);
}

TEST(Placement, SaysWhatTheKeysAreHashedAs) {
  const arrow::FieldVector keys{arrow::field("id", arrow::uint32()), arrow::field("tags", arrow::list(arrow::utf8()))};
  EXPECT_EQ(Placement(HashMode::spark, keys, 8).describe(), "`id` as bigint, `tags` as array<string>");
  EXPECT_EQ(Placement(HashMode::spark, keys, 8).outcomes(), 8);
  EXPECT_EQ(Placement(HashMode::iceberg, {keys[0]}, 8).describe(), "`id` as long");
  EXPECT_EQ(Placement(HashMode::iceberg, {keys[0]}, 8).outcomes(), 9);
}

TEST(Placement, RefusesWhatTheModeCannotHash) {
  const auto why_not = [](HashMode mode, const arrow::ArrayVector& keys) {
    return refusal([&] { place(mode, keys, 8); });
  };
  const auto lists = array_of(arrow::list(arrow::float16()), "[]");
  const auto reals = array_of(arrow::float64(), "[]");
  EXPECT_TRUE(why_not(HashMode::fanfold, {lists}).starts_with("column `c0` is of type list<"));
  EXPECT_EQ(why_not(HashMode::spark, {lists}), "column `c0` is of type list<item: halffloat>, which Spark cannot hash");
  EXPECT_EQ(why_not(HashMode::iceberg, {reals}), "column `c0` is of type double, which Iceberg cannot bucket");
  EXPECT_EQ(why_not(HashMode::iceberg, {reals, reals}), "Iceberg buckets by exactly one column, but the key has 2");
  EXPECT_EQ(why_not(HashMode::iceberg, {array_of(arrow::uint64(), "[9223372036854775808]")}),
            "column `c0` holds 9223372036854775808, which is too large to hash as Iceberg's long");
  EXPECT_EQ(why_not(HashMode::spark, {array_of(arrow::timestamp(SECOND), "[10000000000000]")}),
            "column `c0` holds a time of 10000000000000 seconds, which is too large to hash as microseconds");
}

}  // namespace
}  // namespace fanfold::table
