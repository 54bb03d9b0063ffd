#include "sample.h"

#include <array>
#include <limits>

namespace fanfold::gpu_check {
namespace {

template <class Real>
std::string awkward_real(Random& random) {
  using Limits = std::numeric_limits<Real>;
  const std::array<Real, 5> sizes{0, 1, Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min()};
  const Real size = sizes[random() % sizes.size()];
  return bytes_of(random() % 2 == 0 ? size : -size);
}

void append_bit(std::string& bits, std::size_t at, bool bit) {
  if (at % 8 == 0) bits += '\0';
  if (bit) bits.back() = static_cast<char>(bits.back() | (1 << (at % 8)));
}

}  // namespace

std::string Sample::random_value(const Type& type) {
  const auto any_bytes = [&](std::size_t size, unsigned below) {
    std::string bytes(size, 0);
    for (char& byte : bytes) byte = static_cast<char>(random_() % below);
    return bytes;
  };
  const bool is_awkward = random_() % 3 == 0;
  switch (type.kind) {
    case Kind::boolean: return any_bytes(1, 2);
    case Kind::strings:
    case Kind::packed:
      // Narrow offsets go with strings short enough for the radix sort. Long ones often differ only at their ends.
      if (type.width == 4) return any_bytes(random_() % 14, is_awkward ? 3 : 256);
      return std::string(random_() % 4 == 0 ? 150 : 0, 'x') + any_bytes(random_() % 30, is_awkward ? 3 : 256);
    case Kind::real:
      if (is_awkward && type.width == 4) return awkward_real<float>(random_);
      return is_awkward && type.width == 8 ? awkward_real<double>(random_) : any_bytes(type.width, 256);
    default: {
      // Any number of bytes that count, and then the sign. Times stay within what the other systems can hold.
      const bool is_time = type.meaning >= Meaning::seconds && type.width == 8;
      std::string bytes = any_bytes(random_() % ((is_time ? 5 : type.width) + 1), is_awkward ? 2 : 256);
      bytes.resize(type.width, static_cast<char>(random_() % 2 == 0 ? 0 : 0xff));
      return bytes;
    }
  }
}

// At an odd address, as a mapped file's buffers may be.
const char* Sample::keep(const std::string& buffer) { return buffers_.emplace_back('?' + buffer).data() + 1; }

std::uint32_t Sample::add(const Type& type, bool has_nulls) {
  std::vector<Cell> column(batch.rows);
  for (std::size_t row = 0; type.kind != Kind::nothing && row < batch.rows; ++row) {
    if (has_nulls && random_() % 5 == 0) continue;
    column[row] = row > 0 && random_() % 4 == 0 && column[row / 2] ? column[row / 2] : random_value(type);
  }
  return add(type, std::move(column));
}

std::uint32_t Sample::add(const Type& type, std::vector<Cell> column) {
  const std::size_t skipped = random_() % 20;
  const bool has_offsets = type.kind == Kind::strings || type.kind == Kind::packed;
  std::string values;
  std::string offsets(type.width, 0);
  std::string validity;
  bool has_nulls = false;
  for (std::size_t at = 0; at < skipped + batch.rows; ++at) {
    const bool is_present = at >= skipped && column[at - skipped];
    const std::string value = is_present ? *column[at - skipped] : random_value(type);
    has_nulls = has_nulls || (at >= skipped && !is_present);
    append_bit(validity, at, is_present);
    if (type.kind == Kind::boolean) {
      append_bit(values, at, value[0] != 0);
    } else {
      values += value;
    }
    if (has_offsets) offsets += bytes_of(values.size()).substr(0, type.width);
  }
  batch.columns.push_back({.kind = type.kind,
                           .meaning = type.meaning,
                           .width = type.width,
                           .values = keep(values) + (has_offsets ? 0 : skipped * type.width),
                           .offsets = has_offsets ? keep(offsets) + (skipped * type.width) : nullptr,
                           .validity = has_nulls && type.kind != Kind::nothing ? keep(validity) : nullptr,
                           .first_bit = skipped});
  cells.push_back(std::move(column));
  return cells.size() - 1;
}

}  // namespace fanfold::gpu_check
