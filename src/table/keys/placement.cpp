#include "table/keys/placement.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "table/keys/codec.h"
#include "table/keys/foreign_keys.h"
#include "table/keys/hash.h"
#include "table/keys/spark_hash.h"

namespace fanfold::table {
namespace {

constexpr std::uint32_t kMostPartitions = std::numeric_limits<std::int32_t>::max();

std::string foreign_type_name(HashMode mode, const arrow::Field& key) {
  const bool is_spark = mode == HashMode::spark;
  const auto name = is_spark ? spark::type_name(*key.type()) : iceberg::type_name(*key.type());
  if (!name) {
    fail<InputError>("column `{}` is of type {}, which {}", key.name(), key.type()->ToString(),
                     is_spark ? "Spark cannot hash" : "Iceberg cannot bucket");
  }
  return *name;
}

}  // namespace

void place_encoded(const EncodedKeys& keys, std::uint32_t partitions, std::span<std::uint32_t> partition_of_row) {
  // The usual key gets a loop of its own, in which the hash is unrolled.
  if (keys.width == kOneNumberWidth) {
    for (const char* key = keys.bytes.data(); std::uint32_t& partition : partition_of_row) {
      partition = partition_of(hash_key(key, kOneNumberWidth), partitions);
      key += kOneNumberWidth;
    }
    return;
  }
  for (std::size_t row = 0; row < partition_of_row.size(); ++row) {
    const std::string_view key = keys[row];
    partition_of_row[row] = partition_of(hash_key(key.data(), key.size()), partitions);
  }
}

Placement::Placement(HashMode mode, arrow::FieldVector keys, std::uint32_t partitions)
    : mode_(mode), keys_(std::move(keys)), partitions_(partitions) {
  if (partitions == 0 || partitions > kMostPartitions) {
    fail<InputError>("the number of partitions must be from 1 to {}, not {}", kMostPartitions, partitions);
  }
  if (mode == HashMode::fanfold) {
    const KeyCodec refuses_nested_keys(keys_);
    return;
  }
  if (mode == HashMode::iceberg && keys_.size() != 1) {
    fail<InputError>("Iceberg buckets by exactly one column, but the key has {}", keys_.size());
  }
  for (const auto& key : keys_) {
    description_ += text("{}`{}` as {}", description_.empty() ? "" : ", ", key->name(), foreign_type_name(mode, *key));
  }
}

void Placement::place(std::span<const std::shared_ptr<arrow::Array>> keys, const EncodedKeys& encoded,
                      std::span<std::uint32_t> partition_of_row) const {
  switch (mode_) {
    case HashMode::fanfold: place_encoded(encoded, partitions_, partition_of_row); break;
    case HashMode::spark:
      std::ranges::fill(partition_of_row, spark::kSeed);
      for (std::size_t part = 0; part < keys_.size(); ++part) {
        spark::hash_column(*keys[part]->data(), keys_[part]->name(), partition_of_row);
      }
      for (std::uint32_t& hash : partition_of_row) hash = spark::partition_of(hash, partitions_);
      break;
    case HashMode::iceberg:
      iceberg::bucket_column(*keys[0]->data(), keys_[0]->name(), partitions_, partition_of_row);
      break;
  }
}

}  // namespace fanfold::table
