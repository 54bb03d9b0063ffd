#include "reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "table/keys/hash.h"
#include "table/keys/iceberg_hash.h"
#include "table/keys/spark_hash.h"

namespace fanfold::gpu_check {
namespace {

template <class Number>
Number number_in(const std::string& bytes) {
  Number number{};
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

bool is_negative(char byte) { return (byte & 0x80) != 0; }
bool is_text(const Column& column) { return column.kind == Kind::strings || column.kind == Kind::bytes; }
bool is_in_tail(const Column& column) { return column.offsets != nullptr || column.width > 64; }
std::size_t width_in_head(const Column& column) { return column.kind == Kind::boolean ? 1 : column.width; }
std::size_t width_in_key(const Column& column) { return std::max<std::size_t>(column.width, 8); }

std::string widened(const Column& column, std::string integer, std::size_t width) {
  integer.resize(width,
                 static_cast<char>(column.kind == Kind::signed_integer && is_negative(integer.back()) ? 0xff : 0));
  return integer;
}

double real_in(const std::string& bytes) {
  if (bytes.size() > 2) return bytes.size() == 8 ? number_in<double>(bytes) : number_in<float>(bytes);
  const int exponent = (number_in<std::uint16_t>(bytes) / 1024) % 32;
  const int fraction = number_in<std::uint16_t>(bytes) % 1024;
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::nan("");
  return is_negative(bytes[1]) ? -size : size;
}

std::string key_part(const Column& column, const Cell& cell, bool descending) {
  if (!cell) return '\3' + std::string(is_text(column) ? 1 : width_in_key(column), 0);
  bool is_above = false;
  std::string bytes;
  if (is_text(column)) {
    for (const char byte : *cell) bytes += byte == 0 ? "\1\1" : (byte == 1 ? "\1\2" : std::string(1, byte));
    bytes += '\0';
  } else if (column.kind == Kind::real) {
    const double real = real_in(*cell);
    const auto bits = std::isnan(real) ? 0x7ff8000000000000U : std::bit_cast<std::uint64_t>(std::abs(real));
    const std::uint64_t word = real < 0 ? (1ULL << 63U) - 1 - bits : (1ULL << 63U) + bits;
    bytes = bytes_of(word);
    std::ranges::reverse(bytes);
  } else {
    bytes = widened(column, *cell, width_in_key(column));
    std::ranges::reverse(bytes);
    is_above = column.kind == Kind::unsigned_integer && is_negative(bytes[0]);
    bytes[0] = static_cast<char>(bytes[0] ^ 0x80);
  }
  for (char& byte : bytes) byte = static_cast<char>(descending ? ~byte : byte);
  return (is_above != descending ? '\2' : '\1') + bytes;
}

std::string key_of(const Sample& sample, const std::vector<KeyPart>& parts, std::size_t row) {
  std::string key;
  for (const auto& [column, descending] : parts) {
    key += key_part(sample.batch.columns[column], sample.cells[column][row], descending);
  }
  return key;
}

std::string big_integer(const Column& column, const std::string& cell) {
  std::string bytes = widened(column, cell, 16);
  while (bytes.size() > 1 && bytes.back() == static_cast<char>(is_negative(bytes[bytes.size() - 2]) ? 0xff : 0)) {
    bytes.pop_back();
  }
  return {bytes.rbegin(), bytes.rend()};
}

std::int64_t java_long(const Column& column, const std::string& cell) {
  const auto value = number_in<std::int64_t>(widened(column, cell, 8));
  const auto over = [&](std::int64_t unit) { return (value - (((value % unit) + unit) % unit)) / unit; };
  switch (column.meaning) {
    case Meaning::seconds: return value * 1'000'000;
    case Meaning::milliseconds: return value * 1000;
    case Meaning::nanoseconds: return over(1000);
    case Meaning::date_in_milliseconds: return over(86'400'000);
    default: return value;
  }
}

std::uint32_t spark_hash(std::uint32_t seed, const Column& column, const std::string& cell) {
  using table::spark::hash;
  if (is_text(column)) return hash(seed, cell.data(), cell.size());
  if (column.kind == Kind::real) {
    return column.width == 8 ? hash(seed, number_in<double>(cell)) : hash(seed, number_in<float>(cell));
  }
  const bool is_unsigned = column.kind == Kind::unsigned_integer;
  if (column.meaning == Meaning::long_decimal || (is_unsigned && column.width == 8)) {
    const std::string bytes = big_integer(column, cell);
    return hash(seed, bytes.data(), bytes.size());
  }
  const bool is_int = column.meaning == Meaning::date_in_milliseconds ||
                      (column.meaning == Meaning::itself && column.width <= (is_unsigned ? 2U : 4U));
  const std::int64_t value = java_long(column, cell);
  return is_int ? hash(seed, static_cast<std::int32_t>(value)) : hash(seed, value);
}

std::uint32_t iceberg_hash(const Column& column, const std::string& cell) {
  const bool is_decimal = column.meaning == Meaning::short_decimal || column.meaning == Meaning::long_decimal;
  if (!is_decimal && !is_text(column)) return table::iceberg::hash(java_long(column, cell));
  const std::string bytes = is_decimal ? big_integer(column, cell) : cell;
  return table::iceberg::hash(bytes.data(), bytes.size());
}

std::uint32_t partition_of(const Sample& sample, std::size_t row) {
  const Batch& batch = sample.batch;
  const Cell& first = sample.cells[batch.hashed[0].column][row];
  if (batch.hash == Hash::given) return number_in<std::uint32_t>(*first);
  if (batch.hash == Hash::iceberg) {
    if (!first) return batch.modulus;
    return table::iceberg::bucket_of(iceberg_hash(batch.columns[batch.hashed[0].column], *first), batch.modulus);
  }
  if (batch.hash == Hash::fanfold) {
    const std::string key = key_of(sample, batch.hashed, row);
    return table::partition_of(table::hash_key(key.data(), key.size()), batch.modulus);
  }
  std::uint32_t hash = table::spark::kSeed;
  for (const KeyPart& part : batch.hashed) {
    if (const Cell& cell = sample.cells[part.column][row]) hash = spark_hash(hash, batch.columns[part.column], *cell);
  }
  return table::spark::partition_of(hash, batch.modulus);
}

std::string varint(std::size_t number) {
  std::string bytes;
  for (; number > 127; number /= 128) bytes += static_cast<char>(128 + (number % 128));
  return bytes + static_cast<char>(number);
}

std::string record_of(const Sample& sample, const RecordLayout& layout, std::size_t row, const Row& keys) {
  const Batch& batch = sample.batch;
  std::string head(batch.has_null_bits ? (batch.payload.size() + 7) / 8 : 0, 0);
  std::string tail;
  for (std::size_t at = 0; at < batch.payload.size(); ++at) {
    const Column& column = batch.columns[batch.payload[at]];
    const Cell& cell = sample.cells[batch.payload[at]][row];
    if (!cell && column.kind != Kind::nothing) head[at / 8] = static_cast<char>(head[at / 8] | (1 << (at % 8)));
    if (column.kind == Kind::strings) tail += varint(cell.value_or("").size());
    if (is_in_tail(column)) {
      tail += cell.value_or("");
    } else {
      head += cell.value_or(std::string(width_in_head(column), 0));
    }
  }
  const auto field = [](const std::string& bytes, std::size_t width) {
    return width == table::kVariableWidth ? bytes_of(static_cast<std::uint32_t>(bytes.size())) + bytes : bytes;
  };
  return head + field(keys.key, layout.key_width) + field(keys.order, layout.order_width) +
         field(tail, layout.tail_width);
}

}  // namespace

RecordLayout layout_of(const Batch& batch) {
  const auto width_of = [&](const std::vector<KeyPart>& parts) {
    std::size_t width = 0;
    for (const KeyPart& part : parts) {
      if (is_text(batch.columns[part.column])) return table::kVariableWidth;
      width += 1 + width_in_key(batch.columns[part.column]);
    }
    return width;
  };
  RecordLayout layout{batch.has_null_bits ? (batch.payload.size() + 7) / 8 : 0, width_of(batch.key),
                      width_of(batch.order)};
  for (const std::uint32_t number : batch.payload) {
    if (is_in_tail(batch.columns[number])) {
      layout.tail_width = table::kVariableWidth;
    } else {
      layout.head_bytes += width_in_head(batch.columns[number]);
    }
  }
  return layout;
}

std::vector<Row> rows_of(const Sample& sample) {
  const RecordLayout layout = layout_of(sample.batch);
  std::vector<Row> rows;
  for (std::size_t at = 0; at < sample.batch.rows; ++at) {
    Row row{partition_of(sample, at), key_of(sample, sample.batch.key, at), key_of(sample, sample.batch.order, at), {}};
    row.record = record_of(sample, layout, at, row);
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string chunk_of(const std::vector<Row>& rows, std::uint32_t first, std::uint32_t end) {
  std::vector<std::vector<const Row*>> members(end - first);
  for (const Row& row : rows) {
    if (row.partition >= first && row.partition < end) members[row.partition - first].push_back(&row);
  }
  std::string table;
  std::string records;
  std::uint64_t count = 0;
  const auto mark = [&] { table += bytes_of(((members.size() + 1) * 16) + records.size()) + bytes_of(count); };
  for (const auto& partition : members) {
    mark();
    for (const Row* row : partition) records += row->record;
    count += partition.size();
  }
  mark();
  return table + records;
}

std::string sorted_records(std::vector<Row> rows, SortKey::Field field) {
  std::ranges::stable_sort(rows, {}, field == SortKey::Field::key ? &Row::key : &Row::order);
  std::string records;
  for (const Row& row : rows) records += row.record;
  return records;
}

}  // namespace fanfold::gpu_check
