#include "table/write/parquet/packing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <type_traits>

#include "table/rows/bytes.h"

namespace fanfold::table {
namespace {

using rows::put_varint;

constexpr std::size_t kGroup = 8;  // so many numbers fill whole bytes, whatever their width

// Lowest bits first. It stores a word for each number, which costs less than a branch on whether one is full.
template <class Number>
char* put_packed(char* out, std::span<const Number> numbers, unsigned bits) {
  constexpr unsigned kMostAtOnce = 56;
  constexpr unsigned kHalf = 32;
  std::uint64_t pending = 0;
  unsigned pending_bits = 0;
  const auto put = [&](std::uint64_t number, unsigned width) {
    pending |= number << pending_bits;
    std::memcpy(out, &pending, sizeof pending);
    pending_bits += width;
    out += pending_bits / 8;
    pending >>= pending_bits & ~7U;
    pending_bits %= 8;
  };
  if (bits <= kMostAtOnce) {
    for (const Number number : numbers) put(number, bits);
  } else {
    for (const std::uint64_t number : numbers) {
      put(static_cast<std::uint32_t>(number), kHalf);
      put(number >> kHalf, bits - kHalf);
    }
  }
  return out;
}

// Only the last of a page may have a group that is not full.
char* put_groups(char* out, std::span<const std::uint32_t> numbers, int bits) {
  if (numbers.empty()) return out;
  const std::size_t groups = (numbers.size() + kGroup - 1) / kGroup;
  out = put_varint(out, (2 * groups) + 1);
  char* const end = out + (groups * bits);
  std::fill_n(end - bits, bits, 0);
  put_packed(out, numbers, bits);
  return end;
}

char* put_zigzag(char* out, std::int64_t number) {
  return put_varint(out, (static_cast<std::uint64_t>(number) << 1U) ^ static_cast<std::uint64_t>(number >> 63));
}

// Differences wrap around, as the format has them do.
template <class Signed>
char* put_deltas_of(char* out, std::span<const Signed> numbers) {
  using Unsigned = std::make_unsigned_t<Signed>;
  constexpr std::size_t kMiniblock = 64;
  constexpr std::size_t kMiniblocks = 4;
  std::array<Unsigned, kMiniblock * kMiniblocks> deltas{};
  out = put_varint(put_varint(put_varint(out, deltas.size()), kMiniblocks), numbers.size());
  out = put_zigzag(out, numbers.empty() ? 0 : numbers.front());
  for (std::size_t first = 1; first < numbers.size(); first += deltas.size()) {
    const std::size_t count = std::min(deltas.size(), numbers.size() - first);
    Signed least = std::numeric_limits<Signed>::max();
    for (std::size_t at = 0; at < count; ++at) {
      deltas[at] = static_cast<Unsigned>(numbers[first + at]) - static_cast<Unsigned>(numbers[first + at - 1]);
      least = std::min(least, static_cast<Signed>(deltas[at]));
    }
    std::fill(deltas.begin() + count, deltas.end(), least);
    char* width = put_zigzag(out, least);
    out = std::fill_n(width, kMiniblocks, 0);
    for (std::size_t at = 0; at < count; at += kMiniblock) {
      const std::span<Unsigned, kMiniblock> miniblock(&deltas[at], kMiniblock);
      Unsigned all = 0;
      for (Unsigned& delta : miniblock) all |= delta -= static_cast<Unsigned>(least);
      *width++ = static_cast<char>(std::bit_width(all));
      out = put_packed<Unsigned>(out, miniblock, std::bit_width(all));
    }
  }
  return out;
}

}  // namespace

char* put_runs(char* out, std::span<const std::uint32_t> numbers, int bits) {
  std::size_t first = 0;  // of those that wait to be packed
  for (std::size_t at = 0; at + kGroup <= numbers.size();) {
    const std::uint32_t number = numbers[at];
    std::uint32_t differing = 0;
    for (const std::uint32_t other : numbers.subspan(at).first<kGroup>()) differing |= other ^ number;
    if (differing != 0) {
      at += kGroup;
      continue;
    }
    out = put_groups(out, numbers.subspan(first, at - first), bits);
    first = at + kGroup;
    while (first < numbers.size() && numbers[first] == number) ++first;
    out = put_varint(out, 2 * (first - at));
    std::memcpy(out, &number, sizeof number);
    out += (bits + 7) / 8;
    at = first;
  }
  return put_groups(out, numbers.subspan(first), bits);
}

char* put_deltas(char* out, std::span<const std::int32_t> numbers) { return put_deltas_of(out, numbers); }
char* put_deltas(char* out, std::span<const std::int64_t> numbers) { return put_deltas_of(out, numbers); }

}  // namespace fanfold::table
