#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "shuffle/device/batch.h"

namespace fanfold::gpu_check {

using namespace shuffle;
using namespace shuffle::device;
using Kind = Column::Kind;
using Meaning = Column::Meaning;
using Random = std::mt19937_64;

struct Type {
  const char* name;
  Kind kind;
  std::uint32_t width = 0;
  Meaning meaning = Meaning::itself;
};

// A value's bytes (a boolean has one), unless it is null.
using Cell = std::optional<std::string>;

// Random columns in two forms: as cells, which the reference reads, and as buffers, which the device does.
class Sample {
 public:
  Sample(std::size_t rows, Random& random) : random_(random) { batch.rows = rows; }
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;

  // These two return the column's number. It is a slice of a longer one, with rubbish under its nulls.
  std::uint32_t add(const Type& type, bool has_nulls);
  std::uint32_t add(const Type& type, std::vector<Cell> column);

  Batch batch;
  std::vector<std::vector<Cell>> cells;  // by column

 private:
  std::string random_value(const Type& type);
  const char* keep(const std::string& buffer);

  Random& random_;
  std::deque<std::string> buffers_;
};

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

}  // namespace fanfold::gpu_check
