#include "table/csv/date_cells.h"

#include <algorithm>
#include <chrono>
#include <span>

#include "table/csv/number_cells.h"

namespace fanfold::table::csv {
namespace {

constexpr std::array<std::string_view, 12> kMonths{"january",   "february", "march",    "april",
                                                   "may",       "june",     "july",     "august",
                                                   "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};

char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }
bool is_letter(char letter) { return lower(letter) >= 'a' && lower(letter) <= 'z'; }

// Reads a cell from left to right. After anything unexpected, it is no longer good().
class Cursor {
 public:
  struct Digits {
    int value = 0;
    int count = 0;
  };

  explicit Cursor(std::string_view cell) : rest_(cell) {}

  [[nodiscard]] bool good() const { return good_; }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  [[nodiscard]] bool at_digit() const { return !at_end() && is_digit(rest_.front()); }
  [[nodiscard]] bool at_letter() const { return !at_end() && is_letter(rest_.front()); }
  void require(bool condition) { good_ = good_ && condition; }

  // In any letter case.
  bool take(std::string_view word) {
    if (!std::ranges::equal(rest_.substr(0, word.size()), word, {}, lower)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  // Returns the one taken, or 0.
  char take_one_of(std::string_view letters) {
    if (at_end() || std::ranges::find(letters, rest_.front()) == letters.end()) return 0;
    const char taken = rest_.front();
    rest_.remove_prefix(1);
    return taken;
  }

  Digits digits(int fewest, int most) {
    Digits read;
    for (; read.count < most && at_digit(); ++read.count, rest_.remove_prefix(1)) {
      read.value = (10 * read.value) + (rest_.front() - '0');
    }
    require(read.count >= fewest);
    return read;
  }

  int two_digits(int largest) {
    const int value = digits(2, 2).value;
    require(value <= largest);
    return value;
  }

  // One of `names`, or its first three letters or more. Counts from 1, and returns 0 for none.
  int take_name(std::span<const std::string_view> names) {
    const std::string_view word = rest_.substr(0, std::ranges::find_if_not(rest_, is_letter) - rest_.begin());
    for (std::size_t at = 0; word.size() >= 3 && at < names.size(); ++at) {
      if (word.size() <= names[at].size() && take(names[at].substr(0, word.size()))) return static_cast<int>(at) + 1;
    }
    return 0;
  }

  // What may stand between a month's name and the numbers around it.
  void skip_gap() {
    take(".");
    take_one_of(",-/");
    while (take(" ")) continue;
  }

 private:
  std::string_view rest_;
  bool good_ = true;
};

// As POSIX has it.
int full_year(int short_year) { return short_year + (short_year < 69 ? 2000 : 1900); }

Cursor::Digits read_year(Cursor& cursor, WrittenDate& date) {
  const Cursor::Digits year = cursor.digits(2, 4);
  cursor.require(year.count != 3);
  date.short_year = year.count == 2;
  return year;
}

void read_last_year(Cursor& cursor, int month, int day, WrittenDate& date) {
  const int year = read_year(cursor, date).value;
  date.parts = {date.short_year ? full_year(year) : year, month, day};
}

int read_month_name(Cursor& cursor) {
  const int month = cursor.take_name(kMonths);
  cursor.require(month > 0);
  cursor.skip_gap();
  return month;
}

bool take_ordinal_ending(Cursor& cursor) {
  return cursor.take("st") || cursor.take("nd") || cursor.take("rd") || cursor.take("th");
}

// Dec 31, 2024
void read_month_first(Cursor& cursor, WrittenDate& date) {
  const int month = read_month_name(cursor);
  const int day = cursor.digits(1, 2).value;
  take_ordinal_ending(cursor);
  cursor.require(!cursor.at_digit());
  cursor.skip_gap();
  read_last_year(cursor, month, day, date);
}

// The rest of 31-Dec-2024 or 2024-Dec-31.
void read_around_month_name(Cursor& cursor, Cursor::Digits first, WrittenDate& date) {
  take_ordinal_ending(cursor);
  cursor.skip_gap();
  const int month = read_month_name(cursor);
  if (first.count == 4) {
    date.parts = {first.value, month, cursor.digits(1, 2).value};
  } else {
    read_last_year(cursor, month, first.value, date);
  }
}

// The rest of 2024-12-31, 31/12/2024 or 12.31.24.
void read_numbers(Cursor& cursor, Cursor::Digits first, char separator, WrittenDate& date) {
  const Cursor::Digits second = cursor.digits(1, 2);
  cursor.require(cursor.take({&separator, 1}));
  const Cursor::Digits third = first.count == 4 ? cursor.digits(1, 2) : read_year(cursor, date);
  date.parts = {first.value, second.value, third.value};
  date.dotted = separator == '.';
  date.dashed = separator == '-';
  if (first.count != 4) date.orders = kDayFirst | kMonthFirst;
  if (date.short_year && first.count == 2) date.orders |= kYearFirst;
  // Versions and section numbers, such as 1.2.10 and 2024.1.5, have no leading zeros.
  if (separator != '/' && date.short_year) cursor.require(first.count == 2 && second.count == 2);
  if (date.dotted && first.count == 4) cursor.require(second.count == 2 && third.count == 2);
}

void read_date(Cursor& cursor, WrittenDate& date) {
  if (cursor.at_letter() && cursor.take_name(kWeekdays) > 0) cursor.skip_gap();
  if (cursor.at_letter()) return read_month_first(cursor, date);
  const Cursor::Digits first = cursor.digits(1, 4);
  cursor.require(first.count != 3);
  const char separator = cursor.take_one_of("-/.");
  if (separator != 0 && cursor.at_digit()) return read_numbers(cursor, first, separator, date);
  read_around_month_name(cursor, first, date);
}

void read_fraction(Cursor& cursor, WrittenDate& date) {
  constexpr int kNanosecondDigits = 9;
  auto [fraction, count] = cursor.digits(1, kNanosecondDigits);
  for (; count < kNanosecondDigits; ++count) fraction *= 10;
  date.nanoseconds = fraction;
}

void read_time_of_day(Cursor& cursor, WrittenDate& date) {
  date.has_time = true;
  int hour = cursor.digits(1, 2).value;
  const bool has_minutes = cursor.take(":");
  if (has_minutes) date.seconds = 60 * cursor.two_digits(59);
  if (has_minutes && cursor.take(":")) {
    date.seconds += cursor.two_digits(59);
    if (cursor.take_one_of(".,") != 0) read_fraction(cursor, date);
  }
  if (!cursor.at_end() && !cursor.take(" ")) cursor.take("\u202f");
  const bool morning = cursor.take("am") || cursor.take("a.m.");
  if (morning || cursor.take("pm") || cursor.take("p.m.")) {
    cursor.require(hour >= 1 && hour <= 12);
    hour = (hour % 12) + (morning ? 0 : 12);
    cursor.take(" ");
  } else {
    cursor.require(has_minutes && hour <= 23);
  }
  date.seconds += 3600 * hour;
}

void read_offset(Cursor& cursor, WrittenDate& date) {
  date.has_offset = true;
  if (cursor.take("z") || ((cursor.take("utc") || cursor.take("gmt")) && cursor.at_end())) return;
  const char sign = cursor.take_one_of("+-");
  cursor.require(sign != 0);
  int minutes = 60 * cursor.two_digits(23);
  if (cursor.take(":") || cursor.at_digit()) minutes += cursor.two_digits(59);
  date.seconds += (sign == '+' ? -60 : 60) * minutes;
}

}  // namespace

std::optional<WrittenDate> WrittenDate::parse(std::string_view cell) {
  Cursor cursor(cell);
  WrittenDate date;
  read_date(cursor, date);
  if (cursor.good() && !cursor.at_end()) {
    cursor.require(cursor.take("t") || cursor.take(" at ") || cursor.take(" ") || cursor.take(", "));
    cursor.take(" ");
    read_time_of_day(cursor, date);
    if (!cursor.at_end()) read_offset(cursor, date);
  }
  return cursor.good() && cursor.at_end() ? std::optional(date) : std::nullopt;
}

std::optional<std::int32_t> WrittenDate::days(Spellings order) const {
  auto [year, month, day] = parts;
  if (orders != 0) {
    if ((orders & order) == 0) return std::nullopt;
    if (order != kYearFirst) std::swap(year, day);
    if (order == kMonthFirst) std::swap(month, day);
    if (short_year) year = full_year(year);
  }
  const std::chrono::year_month_day date{std::chrono::year(year), std::chrono::month(month), std::chrono::day(day)};
  if (!date.ok()) return std::nullopt;
  return static_cast<std::int32_t>(std::chrono::sys_days(date).time_since_epoch().count());
}

}  // namespace fanfold::table::csv
