#include "table/write/parquet/flat_chunk.h"

#include <arrow/array/array_base.h>
#include <arrow/buffer.h>
#include <arrow/util/compression.h>
#include <parquet/properties.h>

#include <algorithm>
#include <bit>

#include "base/large_vector.h"
#include "base/parallel.h"
#include "table/array_access.h"
#include "table/parquet/flat_type.h"
#include "table/rows/bytes.h"
#include "table/status.h"
#include "table/write/encoder.h"
#include "table/write/parquet/leaves.h"
#include "table/write/parquet/packing.h"
#include "table/write/parquet/page_rows.h"
#include "table/write/parquet/value_numbers.h"

namespace fanfold::table {
namespace {

using BufferPointer = std::shared_ptr<arrow::Buffer>;
using parquet::ByteArray;
using parquet::Encoding;
using Indexes = LargeVector<std::uint32_t>;
using PutBytes = FunctionRef<char*(char* out)>;

// A page's size is a 32-bit number.
constexpr std::int64_t kMostBytes = std::int64_t{1} << 30;

// `put` may write up to `bound` bytes, and returns their end.
BufferPointer buffer_of(std::size_t bound, PutBytes put) {
  const std::shared_ptr buffer =
      checked(arrow::AllocateResizableBuffer(static_cast<std::int64_t>(bound)), kCannotWrite);
  char* const start = buffer->mutable_data_as<char>();
  const std::int64_t size = put(start) - start;
  check(buffer->Resize(size, /*shrink_to_fit=*/size < buffer->size() / 2), kCannotWrite);
  return buffer;
}

// Writes what `convert` makes of the bytes of each value that is not null.
template <class Item, class Convert>
LargeVector<Item> convert_present(const PageRows& rows, const Convert& convert) {
  LargeVector<Item> items(rows.count - rows.nulls());
  for (Item* next = items.data(); const auto& piece : rows.pieces) {
    with_strings(*piece->data(), [&, present = Presence(*piece->data()), length = piece->length()](const auto bytes) {
      Item* out = next;
      for (std::int64_t row = 0; row < length; ++row) {
        if (present(row)) *out++ = convert(bytes(row));
      }
      next = out;
    });
  }
  return items;
}

template <class Value>
Value value_from(std::string_view bytes) {
  if constexpr (std::is_same_v<Value, ByteArray>) {
    return bytes;
  } else {
    Value value;
    std::memcpy(&value, bytes.begin(), sizeof value);
    return value;
  }
}

template <class Value>
LargeVector<Value> present_values(const PageRows& rows) {
  if (std::is_same_v<Value, ByteArray> || rows.nulls() > 0) {
    return convert_present<Value>(rows, [](std::string_view bytes) { return value_from<Value>(bytes); });
  }
  LargeVector<Value> values(rows.count);
  for (auto* out = reinterpret_cast<char*>(values.data()); const auto& piece : rows.pieces) {
    out = std::copy_n(fixed_values(*piece->data(), sizeof(Value)), piece->length() * sizeof(Value), out);
  }
  return values;
}

template <class Value>
std::size_t plain_size(const LargeVector<Value>& values) {
  if constexpr (std::is_same_v<Value, ByteArray>) {
    std::size_t size = 0;
    for (const ByteArray value : values) size += sizeof value.len + value.len;
    return size;
  }
  return values.size() * sizeof(Value);
}

template <class Value>
char* put_plain(char* out, const LargeVector<Value>& values) {
  if constexpr (std::is_same_v<Value, ByteArray>) {
    for (const ByteArray value : values) {
      std::memcpy(out, &value.len, sizeof value.len);
      out = rows::put_bytes(out + sizeof value.len, reinterpret_cast<const char*>(value.ptr), value.len);
    }
    return out;
  }
  return std::copy_n(reinterpret_cast<const char*>(values.data()), plain_size(values), out);
}

template <class Stored>
class ChunkEncoder {
 public:
  ChunkEncoder(const parquet::ColumnDescriptor& leaf, const parquet::WriterProperties& properties)
      : leaf_(leaf), file_(properties), column_(properties.column_properties(leaf.path())) {}

  FlatChunk encode(arrow::ArrayVector values) {
    FlatChunk chunk;
    if (column_.dictionary_enabled() && find_dictionary(values)) {
      const auto bytes = buffer_of(plain_size(entries_), [&](char* out) { return put_plain(out, entries_); });
      chunk.dictionary.emplace(bytes, entries_.size(), Encoding::PLAIN);
    } else {
      rows_ = PageRows::cut(std::exchange(values, {}), file_.max_rows_per_page(), file_.data_pagesize());
    }
    std::vector<std::optional<Page>> pages(rows_.size());
    parallel_for(std::ssize(pages), [&](std::int64_t at) {
      const PageRows rows = std::move(rows_[at]);
      pages[at] = chunk.dictionary ? page_of_indexes(rows, indexes_[at]) : page_of_values(rows);
    });
    const auto statistics = parquet::MakeStatistics<Stored>(&leaf_);
    for (const std::optional<Page>& page : pages) {
      statistics->Merge(*page->statistics);
      chunk.pages.push_back(page->data);
    }
    chunk.statistics = encoded(*statistics);
    return chunk;
  }

 private:
  using Value = Stored::c_type;

  struct Page {
    parquet::DataPageV1 data;
    std::shared_ptr<parquet::TypedStatistics<Stored>> statistics;
  };

  // False if it would be empty or too large.
  bool find_dictionary(const arrow::ArrayVector& values) {
    constexpr std::int64_t kUsualEntries = 4096;
    rows_ = PageRows::cut(values, file_.max_rows_per_page(), kMostBytes);
    ValueNumbers numbers(std::min(rows_.front().count, kUsualEntries));
    for (const PageRows& rows : rows_) {
      indexes_.push_back(
          convert_present<std::uint32_t>(rows, [&](std::string_view bytes) { return numbers.number_of(bytes); }));
      const std::int64_t lengths = std::is_same_v<Value, ByteArray> ? 4 * std::ssize(numbers.values()) : 0;
      if (numbers.total_bytes() + lengths > file_.dictionary_pagesize_limit()) return false;
    }
    entries_.resize(numbers.values().size());
    std::ranges::transform(numbers.values(), entries_.begin(), value_from<Value>);
    return !entries_.empty();
  }

  [[nodiscard]] Page page_of_indexes(const PageRows& rows, const Indexes& indexes) const {
    std::vector<char> is_used(entries_.size());
    for (char* const marks = is_used.data(); const std::uint32_t index : indexes) marks[index] = 1;
    std::vector<Value> used;
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      if (is_used[index] != 0) used.push_back(entries_[index]);
    }
    const int bits = std::max<int>(std::bit_width(entries_.size() - 1), 1);
    return make_page(rows, used, Encoding::RLE_DICTIONARY, packed_size_bound(indexes.size(), bits), [&](char* out) {
      *out++ = static_cast<char>(bits);
      return put_runs(out, indexes, bits);
    });
  }

  [[nodiscard]] Page page_of_values(const PageRows& rows) const {
    const LargeVector<Value> values = present_values<Value>(rows);
    if constexpr (std::is_integral_v<Value>) {
      if (column_.encoding() == Encoding::DELTA_BINARY_PACKED) {
        return make_page(rows, values, column_.encoding(), packed_size_bound(values.size(), 8 * sizeof(Value)),
                         [&](char* out) { return put_deltas(out, values); });
      }
    }
    return make_page(rows, values, Encoding::PLAIN, plain_size(values),
                     [&](char* out) { return put_plain(out, values); });
  }

  // `values` are for the statistics. `put_values` may write up to `bound` bytes.
  [[nodiscard]] Page make_page(const PageRows& rows, std::span<const Value> values, Encoding::type encoding,
                               std::size_t bound, PutBytes put_values) const {
    const auto statistics = parquet::MakeStatistics<Stored>(&leaf_);
    statistics->Update(values.data(), std::ssize(values), rows.nulls());
    const BufferPointer bytes = buffer_of(packed_size_bound(rows.count, 1) + bound, [&](char* out) {
      return put_values(leaf_.max_definition_level() > 0 ? rows.put_levels(out) : out);
    });
    return {{compressed(bytes), static_cast<std::int32_t>(rows.count), encoding, Encoding::RLE, Encoding::RLE,
             bytes->size(), encoded(*statistics), rows.first},
            statistics};
  }

  [[nodiscard]] BufferPointer compressed(const BufferPointer& bytes) const {
    const auto& options = column_.codec_options();
    const auto codec = parquet::GetCodec(column_.compression(), options ? *options : parquet::CodecOptions());
    if (!codec) return bytes;
    const std::int64_t bound = codec->MaxCompressedLen(bytes->size(), bytes->data());
    return buffer_of(bound, [&](char* out) {
      auto* const room = reinterpret_cast<std::uint8_t*>(out);
      return out + checked(codec->Compress(bytes->size(), bytes->data(), bound, room), kCannotWrite);
    });
  }

  [[nodiscard]] parquet::EncodedStatistics encoded(parquet::Statistics& statistics) const {
    parquet::EncodedStatistics bytes = statistics.Encode();
    bytes.ApplyStatSizeLimits(column_.max_statistics_size());
    bytes.set_is_signed(leaf_.sort_order() == parquet::SortOrder::SIGNED);
    return bytes;
  }

  const parquet::ColumnDescriptor& leaf_;
  const parquet::WriterProperties& file_;
  const parquet::ColumnProperties& column_;
  std::vector<PageRows> rows_;    // by page
  std::vector<Indexes> indexes_;  // likewise, of the values that are not null
  LargeVector<Value> entries_;    // of the dictionary
};

}  // namespace

bool FlatChunk::can_hold(const arrow::ArrayVector& values, const parquet::ColumnDescriptor& leaf) {
  if (!is_flat(*values.front()->type(), leaf)) return false;
  std::uint64_t bytes = 0;
  for (const auto& chunk : values) {
    if (leaf.max_definition_level() == 0 && chunk->null_count() > 0) return false;
    bytes += logical_bytes(*chunk);
  }
  return bytes < kMostBytes;
}

FlatChunk FlatChunk::encode(arrow::ArrayVector values, const parquet::ColumnDescriptor& leaf,
                            const parquet::WriterProperties& properties) {
  return with_flat_storage(
      leaf, [&]<class Stored>(Stored) { return ChunkEncoder<Stored>(leaf, properties).encode(std::move(values)); });
}

}  // namespace fanfold::table
