#include "table/memory/own_copy.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>

#include <algorithm>

#include "table/array_access.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

std::shared_ptr<arrow::ArrayData> with_own_strings(const std::shared_ptr<arrow::ArrayData>& data) {
  if (!arrow::is_binary_view_like(storage_type(*data->type).id())) {
    auto copy = data->Copy();
    for (auto& child : copy->child_data) child = with_own_strings(child);
    return copy;
  }
  const Presence is_present(*data);
  const ViewStrings strings(*data);
  arrow::BinaryViewBuilder builder;
  check(builder.Reserve(data->length));
  for (std::int64_t row = 0; row < data->length; ++row) {
    check(is_present(row) ? builder.Append(strings(row)) : builder.AppendNull());
  }
  auto copy = checked(builder.Finish())->data()->Copy();
  copy->type = data->type;
  return copy;
}

}  // namespace

bool has_views(const arrow::DataType& type) {
  const arrow::DataType& stored = storage_type(type);
  return arrow::is_binary_view_like(stored.id()) ||
         std::ranges::any_of(stored.fields(), [](const auto& field) { return has_views(*field->type()); });
}

std::shared_ptr<arrow::Array> own_copy(const std::shared_ptr<arrow::Array>& column) {
  // Given one array alone, Arrow may hand it back.
  const auto copy = checked(arrow::Concatenate({column, column->Slice(0, 0)}));
  return has_views(*column->type()) ? arrow::MakeArray(with_own_strings(copy->data())) : copy;
}

}  // namespace fanfold::table
