#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "matrix/value.h"

// What a function returned, for a group or for one of its rows, as bytes that can be shuffled and saved.
namespace fanfold::jobs {

// Changes whenever those bytes or a Tally's do, since resume records hold them.
// Version 2 only adds to version 1: null cells, times, and counts of rows.
inline constexpr int kResultFormatVersion = 2;

// A cell with no value. It is a signalling NaN, which no arithmetic yields.
inline constexpr std::uint64_t kNullCellBits = 0x7ff4'6e75'6c6c'0001;
inline constexpr double kNullCell = std::bit_cast<double>(kNullCellBits);
inline bool is_null_cell(double cell) { return std::bit_cast<std::uint64_t>(cell) == kNullCellBits; }

// A return value, within its bytes.
struct Returned {
  [[nodiscard]] std::string_view string() const { return {bytes, static_cast<std::size_t>(rows)}; }
  [[nodiscard]] std::int64_t integer() const { return word<std::int64_t>(0); }  // also a boolean
  [[nodiscard]] double real() const { return cell(0); }
  [[nodiscard]] double cell(Index at) const { return word<double>(at); }

  template <class T>
  [[nodiscard]] T word(Index at) const {
    T value;
    std::memcpy(&value, bytes + (at * sizeof value), sizeof value);
    return value;
  }

  Kind kind;
  Index rows;  // of a matrix, or the length of a string
  Index cols;
  const char* bytes;
};

// With neither values nor an error, it stands for a row that was dropped.
struct GroupResult {
  const Returned* returned = nullptr;  // one for each kept output
  bool failed = false;
  std::string_view error;
  std::int64_t number = 0;  // the rows that the function was given or, for --long, this row's position or time
  Returned times{};         // of the future steps, a row each
};

// The kept outputs of one call. With `row`, only that row of each matrix. None is a list.
struct KeptValues {
  static constexpr Index kAllRows = -1;
  static constexpr std::size_t kMostBytes = std::size_t{1} << 31;

  // More than kMostBytes if they cannot be written.
  [[nodiscard]] std::size_t bytes() const;
  void write(char* out) const;

  std::span<const Value> values;
  std::span<const std::size_t> kept;
  Index row = kAllRows;
  std::span<const std::int64_t> times;
};

struct Failure {
  [[nodiscard]] std::size_t bytes() const { return 1 + error.size(); }
  void write(char* out) const;

  std::string_view error;
};

// For a result from a resume record or another rank that is not what this job's function can have returned.
[[noreturn]] void refuse_damaged_result();

// Reads what those two wrote. The results point into it and into the bytes.
class ResultDecoder {
 public:
  ResultDecoder(std::size_t outputs, std::size_t most_results) : outputs_(outputs) {
    returned_.reserve(outputs * most_results);
    results_.reserve(most_results);
  }

  // Whether add() would stay within the bytes.
  static bool is_whole(std::string_view bytes, std::size_t outputs);

  // Empty bytes add a dropped row.
  void add(std::string_view bytes, std::int64_t number);
  [[nodiscard]] std::span<const GroupResult> results() const { return results_; }

 private:
  std::size_t outputs_;
  std::vector<Returned> returned_;
  std::vector<GroupResult> results_;
};

}  // namespace fanfold::jobs
