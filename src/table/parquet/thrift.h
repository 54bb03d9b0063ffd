#pragma once

#include <cstdint>
#include <memory>

#include "base/function_ref.h"
#include "table/scan/bytes.h"

namespace fanfold::table {

// Walks Thrift's compact encoding, in which Parquet keeps its footer and page headers, holding only a window of it.
// Throws InputError for what is malformed.
class ThriftReader {
 public:
  enum Type : std::uint8_t { stop, yes, no, i8, i16, i32, i64, real, binary, list, set, map, structure };

  ThriftReader(const ByteReader& file, std::int64_t begin, std::int64_t end, std::int64_t window_bytes);

  [[nodiscard]] std::int64_t position() const { return position_; }

  // `read_field` either reads the field's value and returns true, or returns false to have it skipped.
  void read_struct(FunctionRef<bool(int id, Type type)> read_field);
  std::int64_t read_integer();
  // The number of structs that follow.
  std::int64_t read_list_of_structs();

  [[noreturn]] void malformed() const;

 private:
  struct ListHeader {
    std::int64_t size;
    Type type;
  };

  std::uint8_t read_byte();
  std::uint64_t read_varint();
  ListHeader read_list_header();
  void skip_bytes(std::uint64_t count);
  void skip(Type type);
  void skip_element(Type type);

  const ByteReader& file_;
  std::int64_t position_;
  std::int64_t end_;
  std::int64_t window_bytes_;
  std::shared_ptr<arrow::Buffer> window_;
  std::int64_t window_begin_ = 0;
  int depth_ = 0;
};

}  // namespace fanfold::table
