#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/apply/group_result.h"
#include "shuffle/record.h"

namespace fanfold::jobs {

// What the values of one output have been, over the groups that succeeded.
struct OutputExtent {
  [[nodiscard]] bool has(Kind kind) const { return (kinds & bit(kind)) != 0; }
  static std::uint64_t bit(Kind kind) { return std::uint64_t{1} << static_cast<unsigned>(kind); }
  void merge(const OutputExtent& other);

  std::uint64_t kinds = 0;
  Index least_rows = INT64_MAX;  // these three are of the matrices
  Index most_rows = 0;
  Index most_cols = 0;
};

// What some groups came to: all that the output's columns and the job's report need to know before seeing them.
struct Tally {
  struct Counts {
    shuffle::Volume input;
    std::int64_t groups = 0;
    std::int64_t failures = 0;
    std::int64_t groups_with_nan = 0;
    std::int64_t largest_group = 0;
  };

  // Saved apart from the rest, and only if there are any.
  struct RowCounts {
    bool operator==(const RowCounts&) const = default;

    std::int64_t long_rows = 0;
    std::int64_t failures = 0;
  };

  explicit Tally(std::size_t outputs) : extents(outputs) {}
  // From what as_bytes() gave.
  Tally(std::size_t outputs, std::string_view bytes);

  void add_success(std::int64_t rows, const KeptValues& values);
  void add_failure(std::int64_t rows, std::string_view key, std::string_view error);
  void merge(const Tally& other);
  [[nodiscard]] std::string as_bytes() const;
  // For one from a file or another rank: whether its numbers could be counts and sizes.
  [[nodiscard]] bool is_plausible() const;

  Counts counts;
  RowCounts rows;
  std::vector<OutputExtent> extents;  // by kept output
  std::string first_failed_key;       // in key order, or empty
  std::string first_error;

 private:
  void consider_failure(std::string_view key, std::string_view error);
};

}  // namespace fanfold::jobs
