#pragma once

#include <string>
#include <string_view>

namespace fanfold {

// What the readers of a CSV table must be kept from obeying. By default nothing, and cells are exact.
struct CellGuard {
  [[nodiscard]] bool is_active() const { return for_spreadsheets || for_terminal; }
  // A cell of text, before any quoting.
  [[nodiscard]] std::string guarded(std::string_view cell) const;

  bool for_spreadsheets = false;  // an apostrophe goes before what could be a formula
  bool for_terminal = false;      // see base/printable.h
};

}  // namespace fanfold
