#include "table/rows/shape.h"

#include "base/error.h"
#include "table/array_access.h"

namespace fanfold::table::rows {
namespace {

Shape shape_within(const arrow::Field& column, const std::shared_ptr<arrow::Field>& field) {
  const arrow::DataType& type = storage_type(*field->type());
  const auto stored_as = [&](Layout layout, std::size_t width = 0) {
    Shape shape{field, layout, width};
    for (const auto& child : type.fields()) shape.children.push_back(shape_within(column, child));
    return shape;
  };
  using enum arrow::Type::type;
  switch (type.id()) {
    case NA: return stored_as(Layout::nothing);
    case BOOL: return stored_as(Layout::bit);
    case STRING:
    case BINARY: return stored_as(Layout::string, 4);
    case LARGE_STRING:
    case LARGE_BINARY: return stored_as(Layout::string, 8);
    case STRING_VIEW:
    case BINARY_VIEW: return stored_as(Layout::string_view, 4);
    case LIST:
    case MAP: return stored_as(Layout::list, 4);
    case LARGE_LIST: return stored_as(Layout::list, 8);
    case LIST_VIEW: return stored_as(Layout::list_view, 4);
    case LARGE_LIST_VIEW: return stored_as(Layout::list_view, 8);
    case FIXED_SIZE_LIST:
      return stored_as(Layout::fixed_list, static_cast<const arrow::FixedSizeListType&>(type).list_size());
    case STRUCT: return stored_as(Layout::structure);
    case SPARSE_UNION:
    case DENSE_UNION:
      if (type.num_fields() == 0) break;
      return stored_as(type.id() == SPARSE_UNION ? Layout::sparse_union : Layout::dense_union);
    case DICTIONARY: break;
    default:
      if (arrow::is_fixed_width(type.id())) return stored_as(Layout::fixed, type.byte_width());
  }
  fail<InputError>("column `{}` is of type {}, which cannot be shuffled", column.name(), column.type()->ToString());
}

}  // namespace

Shape Shape::of(const std::shared_ptr<arrow::Field>& column) { return shape_within(*column, column); }

}  // namespace fanfold::table::rows
