#pragma once

#include <nanobind/stl/optional.h>

#include <span>

#include "fanfold/functions.h"
#include "python/bindings.h"

// Descriptions of functions as plain tuples, with their members in order.
namespace fanfold::python {

inline nb::list rows_of(std::span<const FunctionDescription::Entry> entries) {
  nb::list rows;
  for (const auto& [name, type, default_text, meaning] : entries)
    rows.append(nb::make_tuple(name, type, default_text, meaning));
  return rows;
}

inline nb::tuple row_of(const FunctionDescription& function) {
  const auto& [name, summary, details, parameters, results] = function;
  return nb::make_tuple(name, summary, details, rows_of(parameters), rows_of(results));
}

inline nb::list rows_of(std::span<const FunctionDescription> functions) {
  nb::list rows;
  for (const FunctionDescription& function : functions) rows.append(row_of(function));
  return rows;
}

}  // namespace fanfold::python
