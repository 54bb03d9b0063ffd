#include "table/keys/codec.h"

#include <arrow/array/array_base.h>
#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/extension_type.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/float16.h>

#include <array>
#include <cstring>
#include <type_traits>

#include "base/printable.h"
#include "table/cell_text.h"
#include "table/keys/encoding.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

using arrow::util::Float16;

// A decimal of 128 or 256 bits, least significant word first.
template <std::size_t kWords>
using Wide = std::array<std::uint64_t, kWords>;

template <class ArrayType, class BuilderType>
struct Bytes {
  using Array = ArrayType;
  using Builder = BuilderType;
};

struct Nothing {};

template <class Stored>
concept IsBytes = requires { typename Stored::Builder; };
template <class Stored>
concept IsWide = std::is_same_v<Stored, Wide<2>> || std::is_same_v<Stored, Wide<4>>;

std::shared_ptr<arrow::DataType> storage_of(const std::shared_ptr<arrow::DataType>& type) {
  return type->id() == arrow::Type::EXTENSION ? static_cast<const arrow::ExtensionType&>(*type).storage_type() : type;
}

// Calls `visit` with a value of the type that `field` is stored as.
template <class Visit>
auto with_storage(const arrow::Field& field, const Visit& visit) {
  using enum arrow::Type::type;
  switch (storage_of(field.type())->id()) {
    case NA: return visit(Nothing{});
    case BOOL: return visit(bool{});
    case INT8: return visit(std::int8_t{});
    case INT16: return visit(std::int16_t{});
    case INT32:
    case DATE32:
    case TIME32:
    case DECIMAL32: return visit(std::int32_t{});
    case INT64:
    case DATE64:
    case TIME64:
    case TIMESTAMP:
    case DURATION:
    case DECIMAL64: return visit(std::int64_t{});
    case UINT8: return visit(std::uint8_t{});
    case UINT16: return visit(std::uint16_t{});
    case UINT32: return visit(std::uint32_t{});
    case UINT64: return visit(std::uint64_t{});
    case HALF_FLOAT: return visit(Float16{});
    case FLOAT: return visit(float{});
    case DOUBLE: return visit(double{});
    case DECIMAL128: return visit(Wide<2>{});
    case DECIMAL256: return visit(Wide<4>{});
    case STRING:
    case BINARY: return visit(Bytes<arrow::BinaryArray, arrow::BinaryBuilder>{});
    case LARGE_STRING:
    case LARGE_BINARY: return visit(Bytes<arrow::LargeBinaryArray, arrow::LargeBinaryBuilder>{});
    case STRING_VIEW:
    case BINARY_VIEW: return visit(Bytes<arrow::BinaryViewArray, arrow::BinaryViewBuilder>{});
    case FIXED_SIZE_BINARY: return visit(Bytes<arrow::FixedSizeBinaryArray, arrow::FixedSizeBinaryBuilder>{});
    default:
      fail<InputError>("column `{}` is of type {}, which rows cannot be grouped or ordered by", field.name(),
                       field.type()->ToString());
  }
}

template <class Stored>
constexpr std::size_t kPartWidth = IsBytes<Stored> ? kVariableWidth : 1 + (IsWide<Stored> ? sizeof(Stored) : 8);

// Every integer type takes a whole word, so that a value has one hash however narrowly a file stores it.
template <class Stored>
char* put_value(char* out, Stored value) {
  if constexpr (IsWide<Stored>) {
    value.back() ^= encoding::kSignBit;
    for (std::size_t word = value.size(); word-- > 0;) out = encoding::put_word(out, value[word]);
    return out;
  } else if constexpr (std::is_integral_v<Stored>) {
    return encoding::put_word(out, encoding::word_of_signed(value));
  } else {
    return encoding::put_word(out, encoding::word_of_real(static_cast<double>(value)));
  }
}

template <class Stored>
Stored get_value(const char*& in) {
  if constexpr (IsWide<Stored>) {
    Stored value;
    for (std::size_t word = value.size(); word-- > 0;) value[word] = encoding::get_word(in);
    value.back() ^= encoding::kSignBit;
    return value;
  } else if constexpr (std::is_integral_v<Stored>) {
    return static_cast<Stored>(encoding::signed_of_word(encoding::get_word(in)));
  } else {
    return static_cast<Stored>(encoding::real_of_word(encoding::get_word(in)));
  }
}

std::shared_ptr<arrow::Array> storage_of(const std::shared_ptr<arrow::Array>& column) {
  if (column->type_id() != arrow::Type::EXTENSION) return column;
  return static_cast<const arrow::ExtensionArray&>(*column).storage();
}

// Writes each row's part at `place(row)`, and tells `wrote` where it ended.
template <class Stored, class Place, class Wrote>
void encode_part(const arrow::Array& column, const bool descending, const Place place, const Wrote wrote) {
  const bool has_nulls = column.null_count() > 0;
  const std::int64_t rows = column.length();
  const char* values = nullptr;
  if constexpr (!IsBytes<Stored> && !std::is_same_v<Stored, Nothing>) {
    values = column.data()->GetValues<char>(1, column.offset() * static_cast<std::int64_t>(sizeof(Stored)));
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    char* out = place(row);
    const bool null = has_nulls && column.IsNull(row);
    char* const marker = out++;
    *marker = null ? encoding::kNull : encoding::kPresent;
    if constexpr (IsBytes<Stored>) {
      const std::string_view bytes = null ? "" : static_cast<const Stored::Array&>(column).GetView(row);
      out = encoding::put_bytes(out, bytes.data(), bytes.size());
    } else if (null) {
      out = std::fill_n(out, kPartWidth<Stored> - 1, 0);
    } else if constexpr (std::is_same_v<Stored, bool>) {
      out = put_value(out, static_cast<const arrow::BooleanArray&>(column).Value(row));
    } else if constexpr (!std::is_same_v<Stored, Nothing>) {
      Stored value;
      std::memcpy(static_cast<void*>(&value), values + (row * sizeof value), sizeof value);
      if constexpr (std::is_same_v<Stored, std::uint64_t>) {
        if (value >= encoding::kSignBit) *marker = encoding::kAboveSigned;
      }
      out = put_value(out, value);
    }
    if (descending) encoding::reverse_order(marker, out);
    wrote(row, out);
  }
}

template <class Stored>
void add_part_bounds(const arrow::Array& column, std::span<std::size_t> bounds) {
  const bool has_nulls = column.null_count() > 0;
  for (std::int64_t row = 0; row < std::ssize(bounds); ++row) {
    if constexpr (IsBytes<Stored>) {
      const bool null = has_nulls && column.IsNull(row);
      const std::size_t size = null ? 0 : static_cast<const Stored::Array&>(column).GetView(row).size();
      bounds[row] += 1 + encoding::escaped_size_bound(size);
    } else {
      bounds[row] += kPartWidth<Stored>;
    }
  }
}

// Most have no escapes, and need no copy in `scratch`.
std::string_view get_string(const char*& in, std::string& scratch) {
  if (const std::string_view whole(in); whole.find(encoding::kEscape) == std::string_view::npos) {
    in += whole.size() + 1;
    return whole;
  }
  scratch.clear();
  encoding::get_bytes(in, scratch);
  return scratch;
}

// Reads one part of every key, moving each cursor past it.
template <class Stored>
std::shared_ptr<arrow::ArrayData> decode_part(const std::shared_ptr<arrow::DataType>& storage,
                                              std::span<const char*> cursors) {
  const auto builder = checked(arrow::MakeBuilder(storage));
  check(builder->Reserve(std::ssize(cursors)));
  std::string bytes;
  for (const char*& in : cursors) {
    if (*in++ == encoding::kNull) {
      in += IsBytes<Stored> ? 1 : kPartWidth<Stored> - 1;
      check(builder->AppendNull());
    } else if constexpr (IsBytes<Stored>) {
      check(static_cast<Stored::Builder&>(*builder).Append(get_string(in, bytes)));
    } else if constexpr (std::is_same_v<Stored, bool>) {
      static_cast<arrow::BooleanBuilder&>(*builder).UnsafeAppend(get_value<bool>(in));
    }
  }
  return checked(builder->Finish())->data()->Copy();
}

template <class Stored>
  requires(!IsBytes<Stored> && !std::is_same_v<Stored, bool> && !std::is_same_v<Stored, Nothing>)
std::shared_ptr<arrow::ArrayData> decode_part(const std::shared_ptr<arrow::DataType>& storage,
                                              std::span<const char*> cursors) {
  const std::int64_t rows = std::ssize(cursors);
  const std::shared_ptr<arrow::Buffer> values = checked(arrow::AllocateBuffer(rows * sizeof(Stored)));
  values->ZeroPadding();
  std::shared_ptr<arrow::Buffer> validity;
  auto* out = values->mutable_data_as<Stored>();
  for (std::int64_t row = 0; row < rows; ++row) {
    const char* in = cursors[row];
    cursors[row] = in + kPartWidth<Stored>;
    if (*in++ != encoding::kNull) {
      out[row] = get_value<Stored>(in);
      continue;
    }
    if (!validity) {
      validity = checked(arrow::AllocateEmptyBitmap(rows));
      arrow::bit_util::SetBitsTo(validity->mutable_data(), 0, rows, true);
    }
    arrow::bit_util::ClearBit(validity->mutable_data(), row);
    out[row] = Stored{};
  }
  return arrow::ArrayData::Make(storage, rows, {validity, values});
}

}  // namespace

KeyCodec::KeyCodec(arrow::FieldVector fields, std::vector<bool> descending)
    : fields_(std::move(fields)), descending_(std::move(descending)) {
  descending_.resize(fields_.size());
  for (const auto& field : fields_) {
    const std::size_t part = with_storage(*field, []<class Stored>(Stored) { return kPartWidth<Stored>; });
    part_widths_.push_back(part);
    width_ = part == kVariableWidth || width_ == kVariableWidth ? kVariableWidth : width_ + part;
  }
}

void KeyCodec::encode(std::span<const std::shared_ptr<arrow::Array>> columns, std::size_t rows,
                      EncodedKeys& keys) const {
  const auto for_each_part = [&](const auto& visit) {
    for (std::size_t part = 0; part < fields_.size(); ++part) {
      with_storage(*fields_[part], [&](auto stored) { visit(stored, *storage_of(columns[part]), descending_[part]); });
    }
  };
  keys.width = width_;
  keys.bytes.clear();
  if (width_ != kVariableWidth) {
    keys.bytes.resize(rows * width_);
    char* first = keys.bytes.data();
    for_each_part([&]<class Stored>(Stored, const arrow::Array& column, bool descending) {
      const auto place = [first, width = width_](std::size_t row) { return first + (row * width); };
      encode_part<Stored>(column, descending, place, [](std::size_t, const char*) {});
      first += kPartWidth<Stored>;
    });
    return;
  }

  // Each key is given the room that it could need, which saves measuring its strings' escapes first.
  keys.starts.assign(rows, 0);
  for_each_part(
      [&]<class Stored>(Stored, const arrow::Array& column, bool) { add_part_bounds<Stored>(column, keys.starts); });
  std::size_t room = 0;
  for (std::size_t& start : keys.starts) room += std::exchange(start, room);
  keys.bytes.resize(room);
  keys.ends = keys.starts;
  for_each_part([bytes = keys.bytes.data(), ends = keys.ends.data()]<class Stored>(Stored, const arrow::Array& column,
                                                                                   bool descending) {
    encode_part<Stored>(
        column, descending, [=](std::size_t row) { return bytes + ends[row]; },
        [=](std::size_t row, const char* end) { ends[row] = end - bytes; });
  });
}

arrow::ArrayVector KeyCodec::decode(std::span<const std::string_view> keys) const {
  std::vector<const char*> cursors;
  cursors.reserve(keys.size());
  for (const std::string_view key : keys) cursors.push_back(key.begin());
  arrow::ArrayVector columns;
  for (const auto& field : fields_) {
    const auto data = with_storage(
        *field, [&]<class Stored>(Stored) { return decode_part<Stored>(storage_of(field->type()), cursors); });
    data->type = field->type();
    columns.push_back(arrow::MakeArray(data));
  }
  return columns;
}

bool KeyCodec::is_whole(std::string_view key) const {
  std::size_t at = 0;
  for (const std::size_t width : part_widths_) {
    if (width != kVariableWidth) {
      at += width;
      continue;
    }
    for (++at; at < key.size() && key[at] != 0;) at += key[at] == encoding::kEscape ? 2 : 1;
    ++at;
  }
  return at <= key.size();
}

std::string KeyCodec::describe(std::string_view key) const {
  const arrow::ArrayVector parts = decode({&key, 1});
  std::string description;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    description += text("{}{}=", part == 0 ? "" : ", ", fields_[part]->name());
    if (parts[part]->IsNull(0)) {
      description += "null";
    } else {
      cell_printer (*parts[part])(0, description);
    }
  }
  return printable(description);
}

}  // namespace fanfold::table
