#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "table/keys/encoded_keys.h"

namespace fanfold::table {

enum class HashMode : std::uint8_t { fanfold, spark, iceberg };

// Decides which partition each row belongs to, as docs/hashing.md specifies. Any thread may use it.
class Placement {
 public:
  // Throws InputError for keys that `mode` cannot hash (iceberg: exactly one column, of a bucketable type).
  Placement(HashMode mode, arrow::FieldVector keys, std::uint32_t partitions);

  [[nodiscard]] HashMode mode() const { return mode_; }
  [[nodiscard]] std::uint32_t partitions() const { return partitions_; }
  // Those asked for and, in iceberg mode, a last one for the null key.
  [[nodiscard]] std::uint32_t outcomes() const { return partitions_ + (mode_ == HashMode::iceberg ? 1 : 0); }
  // In spark and iceberg mode, the types that the keys are hashed as, in that system's words: "`id` as bigint".
  [[nodiscard]] std::string describe() const { return description_; }
  // Whether place() reads `encoded`, which is so in fanfold mode. Those keys must be ascending in every part.
  [[nodiscard]] bool needs_encoded_keys() const { return mode_ == HashMode::fanfold; }
  // Throws InputError for a value that the other system could not hold (a timestamp that overflows microseconds).
  void place(std::span<const std::shared_ptr<arrow::Array>> keys, const EncodedKeys& encoded,
             std::span<std::uint32_t> partition_of_row) const;

 private:
  HashMode mode_;
  arrow::FieldVector keys_;
  std::uint32_t partitions_;
  std::string description_;
};

// By fanfold's own hash.
void place_encoded(const EncodedKeys& keys, std::uint32_t partitions, std::span<std::uint32_t> partition_of_row);

}  // namespace fanfold::table
