#include "table/parquet/flat_reader.h"

#include <arrow/array/data.h>
#include <arrow/array/util.h>
#include <arrow/buffer_builder.h>
#include <arrow/type_traits.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/encoding.h>
#include <parquet/file_reader.h>

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "base/error.h"
#include "table/parquet/flat_type.h"
#include "table/parquet/page_nulls.h"
#include "table/rows/bytes.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

using parquet::ParquetException;

// The values of a column chunk, page after page.
template <class Stored>
class PageValues {
 public:
  using Value = Stored::c_type;

  PageValues(parquet::RowGroupReader& group, int leaf)
      : leaf_(group.metadata()->schema()->Column(leaf)),
        pages_(group.GetColumnPageReader(leaf)),
        rows_in_later_pages_(group.metadata()->num_rows()) {}

  // Decodes up to `most` rows of one page, and returns their number. Strings are valid until the next call.
  int next(Value* values, std::int64_t most, Validity& validity) try {
    while (rows_left_ == 0) turn_page();
    const auto rows = static_cast<int>(std::min<std::int64_t>(most, rows_left_));
    rows_left_ -= rows;
    const std::int64_t first = validity.rows();
    const int nulls = nulls_.read(rows, validity);
    if (nulls == rows) {
      std::fill_n(values, rows, Value());
    } else if ((nulls == 0 ? decoder_->Decode(values, rows)
                           : decoder_->DecodeSpaced(values, rows, nulls, validity.bits(), first)) != rows) {
      throw ParquetException("a page has fewer values than it says");
    }
    return rows;
  } catch (const ParquetException& error) {
    throw ParquetException(text("column `{}`: {}", leaf_->name(), error.what()));
  }

 private:
  void turn_page() {
    page_ = pages_->NextPage();
    if (!page_) throw ParquetException("it has fewer rows than its row group");
    if (page_->type() == parquet::PageType::DICTIONARY_PAGE) {
      return read_dictionary(static_cast<const parquet::DictionaryPage&>(*page_));
    }
    const auto& page = static_cast<const parquet::DataPage&>(*page_);
    rows_left_ = page.num_values();
    // Packed values are padded, so a count that is too high would otherwise shift all the rows that follow.
    rows_in_later_pages_ -= rows_left_;
    if (rows_in_later_pages_ < 0) throw ParquetException("it has more rows than its row group");
    const int start = nulls_.open(page, /*is_nullable=*/leaf_->max_definition_level() > 0);
    decoder_ = &decoder_for(page.encoding());
    decoder_->SetData(rows_left_, page.data() + start, page.size() - start);
  }

  void read_dictionary(const parquet::DictionaryPage& page) {
    if (dictionary_) throw ParquetException("it has two dictionaries");
    if (page.encoding() != parquet::Encoding::PLAIN && page.encoding() != parquet::Encoding::PLAIN_DICTIONARY) {
      throw ParquetException("a dictionary has an unknown encoding");
    }
    if (page.num_values() > page.size()) throw ParquetException("a dictionary has fewer values than it says");
    parquet::TypedDecoder<Stored>& entries = decoder_for(parquet::Encoding::PLAIN);
    entries.SetData(page.num_values(), page.data(), page.size());
    dictionary_ = parquet::MakeDictDecoder<Stored>(leaf_);
    dictionary_->SetDict(&entries);
  }

  parquet::TypedDecoder<Stored>& decoder_for(parquet::Encoding::type encoding) {
    if (encoding == parquet::Encoding::RLE_DICTIONARY || encoding == parquet::Encoding::PLAIN_DICTIONARY) {
      if (!dictionary_) throw ParquetException("a page refers to a dictionary that is missing");
      return *dictionary_;
    }
    if (!other_ || other_->encoding() != encoding) other_ = parquet::MakeTypedDecoder<Stored>(encoding, leaf_);
    if (!other_) throw ParquetException("a page has an encoding that does not fit its type");
    return *other_;
  }

  const parquet::ColumnDescriptor* leaf_;
  std::unique_ptr<parquet::PageReader> pages_;
  std::int64_t rows_in_later_pages_;
  std::shared_ptr<parquet::Page> page_;
  int rows_left_ = 0;  // in the page
  PageNulls nulls_;
  std::unique_ptr<parquet::DictDecoder<Stored>> dictionary_;
  std::unique_ptr<parquet::TypedDecoder<Stored>> other_;
  parquet::TypedDecoder<Stored>* decoder_ = nullptr;  // one of those two
};

template <class Stored>
class NumberReader : public FlatReader {
 public:
  NumberReader(parquet::RowGroupReader& group, int leaf, std::shared_ptr<arrow::DataType> type)
      : pages_(group, leaf), type_(std::move(type)) {}

  std::shared_ptr<arrow::Array> read(std::int64_t rows) override {
    using Value = Stored::c_type;
    const std::shared_ptr<arrow::Buffer> values = checked(arrow::AllocateBuffer(rows * sizeof(Value)));
    Validity validity(rows);
    for (std::int64_t row = 0; row < rows;) {
      row += pages_.next(values->mutable_data_as<Value>() + row, rows - row, validity);
    }
    return arrow::MakeArray(arrow::ArrayData::Make(type_, rows, {validity.bitmap(), values}, validity.nulls()));
  }

 private:
  PageValues<Stored> pages_;
  std::shared_ptr<arrow::DataType> type_;
};

template <class Offset>
class StringReader : public FlatReader {
 public:
  StringReader(parquet::RowGroupReader& group, int leaf, std::shared_ptr<arrow::DataType> type)
      : pages_(group, leaf), type_(std::move(type)) {}

  std::shared_ptr<arrow::Array> read(std::int64_t rows) override {
    // Few enough to stay in the nearest cache.
    constexpr std::int64_t kStretchRows = 1024;
    const std::shared_ptr<arrow::Buffer> offsets = checked(arrow::AllocateBuffer((rows + 1) * sizeof(Offset)));
    Offset* ends = offsets->mutable_data_as<Offset>();
    *ends++ = 0;
    arrow::BufferBuilder bytes;
    check(bytes.Reserve(last_bytes_ + (last_bytes_ / 8) + 1));
    Validity validity(rows);
    strings_.resize(std::min(rows, kStretchRows));
    for (std::int64_t row = 0; row < rows;) {
      const std::int64_t nulls_before = validity.nulls();
      const int count = pages_.next(strings_.data(), std::min(rows - row, kStretchRows), validity);
      for (int at = 0; validity.nulls() > nulls_before && at < count; ++at) {
        if (!arrow::bit_util::GetBit(validity.bits(), row + at)) strings_[at].len = 0;
      }
      append(std::span(strings_).first(count), ends + row, bytes);
      row += count;
    }
    last_bytes_ = bytes.length();
    const std::shared_ptr<arrow::Buffer> data = checked(bytes.Finish(/*shrink_to_fit=*/false));
    return arrow::MakeArray(arrow::ArrayData::Make(type_, rows, {validity.bitmap(), offsets, data}, validity.nulls()));
  }

 private:
  static void append(std::span<const parquet::ByteArray> strings, Offset* ends, arrow::BufferBuilder& bytes) {
    std::int64_t end = bytes.length();
    for (const parquet::ByteArray string : strings) *ends++ = static_cast<Offset>(end += string.len);
    if (end > std::numeric_limits<Offset>::max()) throw ParquetException("a batch of rows has over 2 GiB of strings");
    check(bytes.Reserve(end - bytes.length()));
    char* out = bytes.mutable_data_as<char>() + bytes.length();
    for (const parquet::ByteArray string : strings) {
      out = rows::put_bytes(out, reinterpret_cast<const char*>(string.ptr), string.len);
    }
    bytes.UnsafeAdvance(end - bytes.length());
  }

  PageValues<parquet::ByteArrayType> pages_;
  std::shared_ptr<arrow::DataType> type_;
  std::vector<parquet::ByteArray> strings_;
  std::int64_t last_bytes_ = 0;  // of the batch before
};

}  // namespace

std::unique_ptr<FlatReader> FlatReader::open(parquet::RowGroupReader& group, int leaf,
                                             const std::shared_ptr<arrow::DataType>& type) {
  const parquet::ColumnDescriptor& column = *group.metadata()->schema()->Column(leaf);
  if (!is_flat(*type, column)) return nullptr;
  return with_flat_storage(column, [&]<class Stored>(Stored) -> std::unique_ptr<FlatReader> {
    if constexpr (std::is_same_v<Stored, parquet::ByteArrayType>) {
      if (arrow::is_large_binary_like(type->id()))
        return std::make_unique<StringReader<std::int64_t>>(group, leaf, type);
      // The library cuts a batch short where 32-bit offsets would overflow.
      constexpr std::int64_t kSurelyFits = std::int64_t{1} << 30;
      const bool fits = group.metadata()->ColumnChunk(leaf)->total_uncompressed_size() < kSurelyFits;
      if (!fits || !arrow::is_binary_like(type->id())) return nullptr;
      return std::make_unique<StringReader<std::int32_t>>(group, leaf, type);
    } else {
      return std::make_unique<NumberReader<Stored>>(group, leaf, type);
    }
  });
}

}  // namespace fanfold::table
