#include "base/cell_guard.h"

#include <algorithm>
#include <array>

#include "base/printable.h"
#include "base/utf8.h"

namespace fanfold {
namespace {

// The last four are the full-width forms of the first four.
constexpr std::u32string_view kFormulaStarts = U"=+-@\t\r\uFF1D\uFF0B\uFF0D\uFF20";
// What a spreadsheet may trim or drop before it looks.
constexpr std::array kBlanks{U' ', U'\n', U'\0', U'\u00A0', U'\u3000', U'\uFEFF'};

bool could_be_formula(std::string_view cell) {
  while (!cell.empty()) {
    const std::size_t length = character_length(cell);
    if (length == 0) return false;
    const char32_t code = code_point(cell, length);
    if (std::ranges::count(kBlanks, code) == 0) return kFormulaStarts.find(code) != std::u32string_view::npos;
    cell.remove_prefix(length);
  }
  return false;
}

}  // namespace

std::string CellGuard::guarded(std::string_view cell) const {
  std::string shown = for_terminal ? printable(cell) : std::string(cell);
  if (for_spreadsheets && could_be_formula(cell)) shown.insert(0, 1, '\'');
  return shown;
}

}  // namespace fanfold
