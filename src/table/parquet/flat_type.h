#pragma once

#include <arrow/type.h>
#include <parquet/schema.h>

namespace fanfold::table {

// Whether a column is one leaf whose values Parquet stores just as Arrow holds them. Such columns are the bulk of most
// tables, and are read and written without the library's levels, which are made for nested ones.
inline bool is_flat(const arrow::DataType& type, const parquet::ColumnDescriptor& leaf) {
  if (leaf.max_repetition_level() > 0 || leaf.max_definition_level() > 1) return false;
  const parquet::Type::type stored = leaf.physical_type();
  switch (type.id()) {
    using enum arrow::Type::type;
    case INT32:
    case UINT32:
    case DATE32: return stored == parquet::Type::INT32;
    case INT64:
    case UINT64:
    case TIME64:
    case DURATION: return stored == parquet::Type::INT64;
    case TIMESTAMP:
      return stored == parquet::Type::INT64 &&
             static_cast<const arrow::TimestampType&>(type).unit() != arrow::TimeUnit::SECOND;
    case FLOAT: return stored == parquet::Type::FLOAT;
    case DOUBLE: return stored == parquet::Type::DOUBLE;
    case STRING:
    case BINARY:
    case LARGE_STRING:
    case LARGE_BINARY:
    case STRING_VIEW:
    case BINARY_VIEW: return stored == parquet::Type::BYTE_ARRAY;
    default: return false;
  }
}

// Calls `visit` with the library's tag for how a flat column is stored.
template <class Visit>
auto with_flat_storage(const parquet::ColumnDescriptor& leaf, const Visit& visit) {
  switch (leaf.physical_type()) {
    case parquet::Type::INT32: return visit(parquet::Int32Type());
    case parquet::Type::INT64: return visit(parquet::Int64Type());
    case parquet::Type::FLOAT: return visit(parquet::FloatType());
    case parquet::Type::DOUBLE: return visit(parquet::DoubleType());
    default: return visit(parquet::ByteArrayType());
  }
}

}  // namespace fanfold::table
