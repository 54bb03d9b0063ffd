#pragma once

#include <cstdint>

// The conventions under which the same cell can mean different things.
namespace fanfold::table::csv {

using Spellings = std::uint8_t;  // a set of these:

inline constexpr Spellings kDecimalPoint = 1;  // 1,234.5
inline constexpr Spellings kDecimalComma = 2;  // 1.234,5
inline constexpr Spellings kDayFirst = 4;      // 31/12/2024
inline constexpr Spellings kMonthFirst = 8;    // 12/31/2024
inline constexpr Spellings kYearFirst = 16;    // 24-12-31

inline constexpr int kSpellingCount = 5;
inline constexpr Spellings kDecimalMarks = kDecimalPoint | kDecimalComma;
inline constexpr Spellings kDateOrders = kDayFirst | kMonthFirst | kYearFirst;
inline constexpr Spellings kAnySpelling = kDecimalMarks | kDateOrders;

}  // namespace fanfold::table::csv
