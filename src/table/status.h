#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <string_view>
#include <type_traits>
#include <utility>

#include "base/error.h"

// The edge at which Arrow's Status becomes an exception.
namespace fanfold::table {

// Throws `Kind` as "context: cause".
template <class Kind = JobError>
void check(const arrow::Status& status, std::string_view context = "cannot build a table") {
  if (status.ok()) [[likely]] {
    return;
  }
  if (status.IsOutOfMemory()) {
    // A damaged length makes a reader ask for terabytes.
    fail<Kind>("{}: {}", context,
               std::is_same_v<Kind, InputError> ? "it is damaged, or too large for memory" : "not enough memory");
  }
  std::string_view cause = status.message();
  while (cause.ends_with('\n')) cause.remove_suffix(1);
  fail<Kind>("{}: {}", context, cause);
}

template <class Kind = JobError, class T>
T checked(arrow::Result<T> result, std::string_view context = "cannot build a table") {
  check<Kind>(result.status(), context);
  return std::move(result).ValueUnsafe();
}

}  // namespace fanfold::table
