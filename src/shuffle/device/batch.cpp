#include "shuffle/device/batch.h"

#include <cstring>

namespace fanfold::shuffle::device {
namespace {

// Some bytes of the host's, and the pointer that is to name their copy.
struct Buffer {
  const char** pointer;
  std::size_t bytes;
};

std::uint64_t offset_at(const Column& column, std::size_t row) {
  std::uint64_t offset = 0;
  std::memcpy(&offset, column.offsets + (row * column.width), column.width);
  return offset;
}

// Narrows the column to the rows, and lists the bytes that they use.
void cut(Column& column, std::size_t first, std::size_t rows, std::vector<Buffer>& buffers) {
  const auto take = [&](const char*& pointer, std::size_t skipped, std::size_t bytes) {
    pointer += skipped;
    buffers.push_back({&pointer, bytes});
    return bytes;
  };
  const std::size_t bit = column.first_bit + first;
  const std::size_t bitmap_bytes = ((bit % 8) + rows + 7) / 8;
  column.first_bit = bit % 8;
  if (column.validity != nullptr) take(column.validity, bit / 8, bitmap_bytes);
  if (column.kind == Column::Kind::boolean) {
    column.value_bytes = take(column.values, bit / 8, bitmap_bytes);
  } else if (column.kind == Column::Kind::strings || column.kind == Column::Kind::packed) {
    const std::uint64_t start = offset_at(column, first);
    column.value_bytes = take(column.values, start - column.first_byte, offset_at(column, first + rows) - start);
    column.first_byte = start;
    take(column.offsets, first * column.width, (rows + 1) * column.width);
  } else {
    column.value_bytes = take(column.values, first * column.width, rows * column.width);
  }
}

}  // namespace

Batch upload(const Batch& on_host, std::size_t first, std::size_t rows, Scratch& scratch) {
  Batch batch = on_host;
  batch.rows = rows;
  std::vector<Buffer> buffers;
  for (Column& column : batch.columns) {
    // An array with no rows need not have any buffers.
    if (rows == 0) {
      column = {.kind = column.kind, .meaning = column.meaning, .width = column.width};
    } else {
      cut(column, first, rows, buffers);
    }
  }
  // Kernels load values and offsets whole, which a GPU allows only where they are aligned.
  std::size_t total = 1;
  for (const Buffer& buffer : buffers) total += aligned(buffer.bytes);
  char* const on_device = scratch.allocate(Memory::device, total);
  char* const staged = scratch.allocate(Memory::pinned, total);
  std::size_t at = 0;
  for (const Buffer& buffer : buffers) {
    if (buffer.bytes > 0) std::memcpy(staged + at, *buffer.pointer, buffer.bytes);
    *buffer.pointer = on_device + at;
    at += aligned(buffer.bytes);
  }
  if (at > 0) scratch.runtime().copy(Copy::to_device, on_device, staged, at, scratch.stream());
  return batch;
}

}  // namespace fanfold::shuffle::device
