#include "table/write/parquet/nested_views.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/extension_type.h>

#include "table/status.h"

namespace fanfold::table {
namespace {

using DataPointer = std::shared_ptr<arrow::ArrayData>;
using TypePointer = std::shared_ptr<arrow::DataType>;

DataPointer copy_views(const DataPointer& data) {
  const auto array = arrow::MakeArray(data);
  const auto& views = static_cast<const arrow::BinaryViewArray&>(*array);
  arrow::LargeBinaryBuilder builder;
  for (const std::optional<std::string_view> value : views) check(builder.AppendOrNull(value));
  return checked(builder.Finish())->data();
}

TypePointer with_fields(const arrow::DataType& type, const arrow::FieldVector& fields) {
  using enum arrow::Type::type;
  switch (type.id()) {
    case LIST:
    case MAP: return arrow::list(fields[0]);
    case LARGE_LIST: return arrow::large_list(fields[0]);
    case LIST_VIEW: return arrow::list_view(fields[0]);
    case LARGE_LIST_VIEW: return arrow::large_list_view(fields[0]);
    case FIXED_SIZE_LIST:
      return arrow::fixed_size_list(fields[0], static_cast<const arrow::FixedSizeListType&>(type).list_size());
    default: return arrow::struct_(fields);
  }
}

// `data` itself if it has none.
DataPointer replace_views(const DataPointer& data) {
  const arrow::DataType* type = data->type.get();
  if (type->id() == arrow::Type::EXTENSION) type = static_cast<const arrow::ExtensionType*>(type)->storage_type().get();
  DataPointer copy = data->Copy();
  copy->type = type->GetSharedPtr();
  if (arrow::is_binary_view_like(type->id())) return copy_views(copy);
  arrow::FieldVector fields = type->fields();
  for (std::size_t at = 0; at < fields.size(); ++at) {
    copy->child_data[at] = replace_views(data->child_data[at]);
    fields[at] = fields[at]->WithType(copy->child_data[at]->type);
  }
  if (copy->child_data == data->child_data) return data;
  copy->type = with_fields(*type, fields);
  return copy;
}

}  // namespace

std::shared_ptr<arrow::Array> without_nested_views(const std::shared_ptr<arrow::Array>& column) {
  if (column->data()->child_data.empty()) return column;
  const DataPointer replaced = replace_views(column->data());
  return replaced == column->data() ? column : arrow::MakeArray(replaced);
}

}  // namespace fanfold::table
