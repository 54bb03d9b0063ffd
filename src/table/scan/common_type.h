#pragma once

#include "table/scan/source.h"

// How files that store a column differently come to one type.
namespace fanfold::table {

// With dictionaries and runs replaced by their values, at any depth.
TypePointer decoded_type(const TypePointer& type);

// Fit for a file that lacks the column.
FieldPointer allowing_nulls(const FieldPointer& field);

// A field for the values of all, whatever their order, or null if there is none. They have decoded types. It may be too
// small for some values of 64-bit integers and of timestamps, which `widen` finds out.
FieldPointer common_field(arrow::FieldVector fields, Reading reading);

// The entries that both have, or null.
Metadata common_metadata(const Metadata& left, const Metadata& right);

}  // namespace fanfold::table
