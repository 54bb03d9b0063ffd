#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>

#include "table/rows/shape.h"

namespace fanfold::table::rows {

// Throws JobError if `shape`'s offsets cannot count as far as `end`.
void check_offset(const Shape& shape, std::uint64_t end);

// Reads a varint length and that many bytes at each cursor, and moves it past them. Returns the buffers that follow
// the validity bitmap in an array of `shape`.
[[nodiscard]] arrow::BufferVector unpack_strings(const Shape& shape, std::span<const char*> cursors);

}  // namespace fanfold::table::rows
