#include "table/parquet/chunk_cost.h"

#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/size_statistics.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "table/parquet/thrift.h"
#include "table/scan/source.h"

namespace fanfold::table {
namespace {

struct PageHeader {
  std::int64_t uncompressed_bytes = 0;
  std::int64_t compressed_bytes = 0;
  std::int64_t values = 0;
  bool is_dictionary = false;
};

PageHeader read_page_header(ThriftReader& reader) {
  // The numbers of fields in parquet.thrift.
  enum : std::uint8_t { uncompressed_size = 2, compressed_size = 3, data = 5, dictionary = 7, data_v2 = 8 };
  constexpr int kValueCount = 1;
  PageHeader header;
  const auto read_into = [&](std::int64_t& number) {
    number = reader.read_integer();
    if (number < 0 || number > INT32_MAX) reader.malformed();
    return true;
  };
  reader.read_struct([&](int id, ThriftReader::Type type) {
    if (id == uncompressed_size) return read_into(header.uncompressed_bytes);
    if (id == compressed_size) return read_into(header.compressed_bytes);
    if (type != ThriftReader::structure || (id != data && id != data_v2 && id != dictionary)) return false;
    header.is_dictionary = id == dictionary;
    reader.read_struct(
        [&](int inner, ThriftReader::Type /*type*/) { return inner == kValueCount && read_into(header.values); });
    return true;
  });
  return header;
}

struct Pages {
  double dictionary_bytes = 0;
  double largest_bytes = 0;
  double densest = 0;  // bytes for each value
};

// `width` is that of a value, or 0 if they vary. If they do not, one page of values speaks for all.
Pages look_at_pages(const ByteReader& file, const parquet::ColumnChunkMetaData& chunk, double width) {
  constexpr std::int64_t kUsualHeaderBytes = 256;
  std::int64_t at = chunk.data_page_offset();
  if (chunk.has_dictionary_page() && chunk.dictionary_page_offset() > 0)
    at = std::min(at, chunk.dictionary_page_offset());
  Pages pages;
  for (std::int64_t values = 0; values < chunk.num_values() && (width == 0 || values == 0);) {
    ThriftReader reader(file, at, file.bytes().size, kUsualHeaderBytes);
    const PageHeader header = read_page_header(reader);
    at = reader.position() + header.compressed_bytes;
    const auto bytes = static_cast<double>(header.uncompressed_bytes);
    if (header.is_dictionary) {
      pages.dictionary_bytes = bytes;
    } else if (header.values > 0) {
      const auto count = static_cast<double>(header.values);
      values += header.values;
      // Pages of plain values may follow those of indices.
      pages.largest_bytes = std::max({pages.largest_bytes, bytes, count * width});
      pages.densest = std::max(pages.densest, bytes / count);
    }
  }
  return pages;
}

struct Lengths {
  double mean = 0;
  double longest = 0;
};

Lengths lengths_in_dictionary(parquet::RowGroupReader& group, int leaf) {
  const auto pages = group.GetColumnPageReader(leaf);
  const auto page = pages->NextPage();
  if (!page || page->type() != parquet::PageType::DICTIONARY_PAGE) return {};
  Lengths lengths;
  double entries = 0;
  for (std::int64_t at = 0; at + 4 <= page->size(); ++entries) {
    std::uint32_t length = 0;
    std::memcpy(&length, page->data() + at, sizeof length);
    lengths.longest = std::max<double>(lengths.longest, length);
    at += std::int64_t{4} + length;
  }
  lengths.mean = page->size() / std::max(1.0, entries);
  return lengths;
}

// 0 for byte arrays.
double width_of(const parquet::ColumnDescriptor& column) {
  if (column.logical_type()->is_decimal()) return 16;
  if (column.physical_type() == parquet::Type::BYTE_ARRAY) return 0;
  if (column.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY) return std::max(1, column.type_length());
  return parquet::GetTypeByteSize(column.physical_type());
}

}  // namespace

ChunkCost ChunkCost::of(const ByteReader& file, parquet::RowGroupReader& group, int leaf, std::size_t leaves) {
  constexpr double kDecoderBytes = 24 << 10;
  constexpr double kOffsetBytes = 4;
  const auto chunk = group.metadata()->ColumnChunk(leaf);
  const double width = width_of(*group.metadata()->schema()->Column(leaf));
  const double values = std::max<double>(0, static_cast<double>(chunk->num_values()));
  const double stored = std::max<double>(0, static_cast<double>(chunk->total_uncompressed_size()));
  // A chunk below this cannot matter however it is laid out, and is not worth a look.
  const double negligible = kWorstBatchBytes / 4.0 / static_cast<double>(leaves);

  Pages pages{.largest_bytes = stored, .densest = stored / std::max(1.0, values)};
  try {
    if (stored > negligible) pages = look_at_pages(file, *chunk, width);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): if the pages really are damaged, decoding will say so
  }
  // Each is there as it was read, and again decompressed or decoded.
  const double held = kDecoderBytes + (2 * std::min(stored, pages.dictionary_bytes + pages.largest_bytes));
  if (width > 0) return {values * width, values * width, held};

  const auto statistics = chunk->size_statistics();
  const bool size_is_known = statistics && statistics->unencoded_byte_array_data_bytes;
  double bytes = size_is_known ? static_cast<double>(*statistics->unencoded_byte_array_data_bytes) : stored;
  double worst = std::max(bytes, values * pages.densest);
  if (!size_is_known || bytes > 4 * negligible) {
    // Old writers do not say whether there is a dictionary, except by the encodings.
    const auto is_coded = [](auto encoding) {
      return encoding == parquet::Encoding::RLE_DICTIONARY || encoding == parquet::Encoding::PLAIN_DICTIONARY;
    };
    const Lengths lengths =
        std::ranges::any_of(chunk->encodings(), is_coded) ? lengths_in_dictionary(group, leaf) : Lengths{};
    if (!size_is_known) bytes = std::max(bytes, values * lengths.mean);
    worst = std::max(worst, values * lengths.longest);
  }
  return {std::max(0.0, bytes) + (values * kOffsetBytes), worst + (values * kOffsetBytes), held};
}

ChunkCost& ChunkCost::operator+=(const ChunkCost& other) {
  decoded_bytes += other.decoded_bytes;
  worst_bytes += other.worst_bytes;
  held_bytes += other.held_bytes;
  return *this;
}

std::int64_t ChunkCost::batch_rows(std::int64_t rows) const {
  const double batches = std::max(decoded_bytes / kBatchBytes, worst_bytes / kWorstBatchBytes);
  if (batches <= 1) return kBatchRows;
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(static_cast<double>(rows) / batches), 1, kBatchRows);
}

}  // namespace fanfold::table
