#pragma once

#include <arrow/array/array_base.h>
#include <arrow/json/from_string.h>
#include <arrow/type.h>

#include <memory>
#include <string>
#include <string_view>

#include "table/status.h"

namespace fanfold::table {

inline std::shared_ptr<arrow::Array> array_of(const std::shared_ptr<arrow::DataType>& type, std::string_view json) {
  return checked(arrow::json::ArrayFromJSONString(type, json));
}

// They are named c0, c1 and so on.
inline arrow::FieldVector fields_of(const arrow::ArrayVector& columns) {
  arrow::FieldVector fields;
  for (const auto& column : columns) fields.push_back(arrow::field(text("c{}", fields.size()), column->type()));
  return fields;
}

// The message of the InputError that `attempt` throws.
std::string refusal(const auto& attempt) {
  try {
    attempt();
  } catch (const InputError& error) {
    return error.what();
  }
  return "it was accepted";
}

}  // namespace fanfold::table
