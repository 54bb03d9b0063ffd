#include "table/scan/widening.h"

#include <arrow/array/array_dict.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/array/array_run_end.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/util/bitmap_ops.h>

#include "table/scan/common_type.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

using enum arrow::Type::type;
using ArrayPointer = std::shared_ptr<arrow::Array>;

// Nested columns are rebuilt here rather than cast by Arrow, which would convert the whole of a slice's children.
class Widener {
 public:
  Widener(Reading reading, std::string_view failure) : reading_(reading), failure_(failure) {}

  [[nodiscard]] ArrayPointer widen(const ArrayPointer& column, const TypePointer& type) const {
    if (column->type()->Equals(*type)) return column;
    switch (column->type_id()) {
      case NA: return checked(arrow::MakeArrayOfNull(type, column->length()));
      case EXTENSION: return widen(static_cast<const arrow::ExtensionArray&>(*column).storage(), type);
      case DICTIONARY: {
        const auto& coded = static_cast<const arrow::DictionaryArray&>(*column);
        return widen(pick(coded.dictionary(), *coded.indices(), decoded_type(column->type())), type);
      }
      case RUN_END_ENCODED: return widen(expand(static_cast<const arrow::RunEndEncodedArray&>(*column)), type);
      case STRUCT: return widen_struct(static_cast<const arrow::StructArray&>(*column), type, /*by_name=*/true);
      case MAP:
      case LIST: return widen_list<arrow::ListArray>(*column, type);
      case LARGE_LIST: return widen_list<arrow::LargeListArray>(*column, type);
      case LIST_VIEW: return widen_list<arrow::ListViewArray>(*column, type);
      case LARGE_LIST_VIEW: return widen_list<arrow::LargeListViewArray>(*column, type);
      case FIXED_SIZE_LIST: return widen_fixed_list(static_cast<const arrow::FixedSizeListArray&>(*column), type);
      case SPARSE_UNION:
      case DENSE_UNION: return widen_union(*column, type);
      default: break;
    }
    auto options = arrow::compute::CastOptions::Safe();
    options.allow_float_truncate = reading_ == Reading::numeric;
    return checked<InputError>(arrow::compute::Cast(*column, type, options), failure_);
  }

 private:
  // Checks the indices, which Parquet's reader passes on from a damaged file as they are.
  [[nodiscard]] ArrayPointer pick(const ArrayPointer& values, const arrow::Array& indices,
                                  const TypePointer& type) const {
    return checked<InputError>(arrow::compute::Take(*widen(values, type), indices), failure_);
  }

  [[nodiscard]] ArrayPointer expand(const arrow::RunEndEncodedArray& runs) const {
    const auto ends = widen(checked(runs.LogicalRunEnds(arrow::default_memory_pool())), arrow::int64());
    std::vector<std::int64_t> indices;
    for (std::int64_t run = 0; run < ends->length(); ++run) {
      indices.resize(static_cast<const arrow::Int64Array&>(*ends).Value(run), run);
    }
    return pick(runs.LogicalValues(), arrow::Int64Array(runs.length(), arrow::Buffer::FromVector(std::move(indices))),
                decoded_type(runs.type()));
  }

  // An array with the nulls of `column`.
  static ArrayPointer rebuilt(const arrow::Array& column, const TypePointer& type, arrow::BufferVector buffers,
                              arrow::ArrayDataVector children) {
    std::shared_ptr<arrow::Buffer> validity;
    if (column.null_count() > 0) {
      validity = checked(arrow::internal::CopyBitmap(arrow::default_memory_pool(), column.null_bitmap_data(),
                                                     column.offset(), column.length()));
    }
    buffers.insert(buffers.begin(), validity);
    return arrow::MakeArray(
        arrow::ArrayData::Make(type, column.length(), std::move(buffers), std::move(children), column.null_count()));
  }

  [[nodiscard]] ArrayPointer widen_struct(const arrow::StructArray& column, const TypePointer& type,
                                          bool by_name) const {
    arrow::ArrayDataVector members;
    for (int at = 0; at < type->num_fields(); ++at) {
      const arrow::Field& wanted = *type->field(at);
      const bool in_place = at < column.num_fields() && (!by_name || column.type()->field(at)->name() == wanted.name());
      ArrayPointer found = in_place ? column.field(at) : column.GetFieldByName(wanted.name());
      if (!found) found = std::make_shared<arrow::NullArray>(column.length());
      members.push_back(widen(found, wanted.type())->data());
    }
    return rebuilt(column, type, {}, std::move(members));
  }

  template <class Offset, class List>
  static std::shared_ptr<arrow::Buffer> packed_offsets(const List& lists) {
    std::vector<Offset> offsets{0};
    for (std::int64_t row = 0; row < lists.length(); ++row) {
      offsets.push_back(static_cast<Offset>(offsets.back() + (lists.IsNull(row) ? 0 : lists.value_length(row))));
    }
    return arrow::Buffer::FromVector(std::move(offsets));
  }

  template <class List>
  [[nodiscard]] ArrayPointer widen_list(const arrow::Array& column, const TypePointer& type) const {
    const auto& lists = static_cast<const List&>(column);
    const TypePointer& item = type->field(0)->type();
    const ArrayPointer items = checked<InputError>(lists.Flatten(), failure_);
    const ArrayPointer widened =
        type->id() == MAP ? widen_struct(static_cast<const arrow::StructArray&>(*items), item, /*by_name=*/false)
                          : widen(items, item);
    const auto offsets =
        type->id() == LARGE_LIST ? packed_offsets<std::int64_t>(lists) : packed_offsets<std::int32_t>(lists);
    return rebuilt(column, type, {offsets}, {widened->data()});
  }

  [[nodiscard]] ArrayPointer widen_fixed_list(const arrow::FixedSizeListArray& lists, const TypePointer& type) const {
    if (type->id() != FIXED_SIZE_LIST) return widen_list<arrow::FixedSizeListArray>(lists, type);
    const ArrayPointer items = lists.values()->Slice(lists.value_offset(0), lists.length() * lists.value_length());
    return rebuilt(lists, type, {}, {widen(items, type->field(0)->type())->data()});
  }

  [[nodiscard]] ArrayPointer widen_union(const arrow::Array& column, const TypePointer& type) const {
    const auto data = column.data()->Copy();
    data->type = type;
    for (int at = 0; at < type->num_fields(); ++at) {
      data->child_data[at] = widen(arrow::MakeArray(data->child_data[at]), type->field(at)->type())->data();
    }
    return arrow::MakeArray(data);
  }

  Reading reading_;
  std::string_view failure_;
};

}  // namespace

ArrayPointer widen(const ArrayPointer& column, const TypePointer& type, Reading reading, std::string_view failure) {
  return Widener(reading, failure).widen(column, type);
}

}  // namespace fanfold::table
