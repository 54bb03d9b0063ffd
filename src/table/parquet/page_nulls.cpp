#include "table/parquet/page_nulls.h"

#include <arrow/util/bitmap_generate.h>
#include <parquet/column_page.h>

#include <algorithm>
#include <array>

#include "table/rows/bytes.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

// Whether run-length encoded levels start with one run of `rows` ones, which is how writers say that none is null.
bool is_run_of_ones(const std::uint8_t* levels, std::int64_t bytes, int rows) {
  std::array<char, 8> run{};
  char* end = rows::put_varint(run.data(), std::uint64_t{2} * rows);
  *end++ = 1;
  return bytes >= end - run.data() && std::memcmp(levels, run.data(), end - run.data()) == 0;
}

}  // namespace

int Validity::add(std::span<const std::int16_t> levels) {
  const auto nulls = static_cast<int>(std::ranges::count(levels, 0));
  if (nulls > 0) {
    if (!bitmap_) {
      bitmap_ = checked(arrow::AllocateBitmap(capacity_));
      std::fill_n(bitmap_->mutable_data(), bitmap_->size(), 0xff);
    }
    std::uint8_t* const bits = bitmap_->mutable_data();
    const std::int64_t end = rows_ + std::ssize(levels);
    arrow::internal::GenerateBitsUnrolled(bits, rows_, std::ssize(levels),
                                          [next = levels.begin()]() mutable { return *next++ != 0; });
    // That clears the rest of its last byte, where rows count as present until they are added.
    if (end % 8 != 0) bits[end / 8] |= static_cast<std::uint8_t>(0xffU << (end % 8));
  }
  rows_ += std::ssize(levels);
  nulls_ += nulls;
  return nulls;
}

int PageNulls::open(const parquet::DataPage& page, bool is_nullable) {
  const int rows = page.num_values();
  if (page.type() == parquet::PageType::DATA_PAGE_V2) {
    const auto& header = static_cast<const parquet::DataPageV2&>(page);
    const std::int64_t first = header.repetition_levels_byte_length();
    const int bytes = header.definition_levels_byte_length();
    if (first < 0 || bytes < 0 || first + bytes > page.size()) {
      throw parquet::ParquetException("a page is shorter than its levels");
    }
    has_none_ = !is_nullable || is_run_of_ones(page.data() + first, bytes, rows);
    if (!has_none_) decoder_.SetDataV2(bytes, 1, rows, page.data() + first);
    return static_cast<int>(first + bytes);
  }
  if (!is_nullable) return 0;
  constexpr int kSizeBytes = 4;
  const auto encoding = static_cast<const parquet::DataPageV1&>(page).definition_level_encoding();
  const int bytes = decoder_.SetData(encoding, 1, rows, page.data(), page.size());
  has_none_ = encoding == parquet::Encoding::RLE && is_run_of_ones(page.data() + kSizeBytes, bytes - kSizeBytes, rows);
  return bytes;
}

int PageNulls::read(int rows, Validity& validity) {
  if (has_none_) {
    validity.add_present(rows);
    return 0;
  }
  levels_.resize(rows);
  if (decoder_.Decode(rows, levels_.data()) != rows) {
    throw parquet::ParquetException("a page has fewer levels than it says");
  }
  return validity.add(levels_);
}

}  // namespace fanfold::table
