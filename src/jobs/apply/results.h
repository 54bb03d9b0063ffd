#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/large_vector.h"
#include "matrix/value.h"

namespace fanfold::jobs {

// A return value, copied out of the machine that made it.
struct Returned {
  [[nodiscard]] std::string_view string() const { return {letters, static_cast<std::size_t>(rows)}; }

  Kind kind;
  Index rows;  // of a matrix, or the length of a string
  Index cols;
  union {
    std::int64_t integer;  // also a boolean
    double real;
    const char* letters;
    const double* cells;
  };
};

struct GroupResult {
  [[nodiscard]] bool failed() const { return returned == nullptr; }
  // Starts to bring it into cache, with its key and first values, which a ResultStore puts right behind it.
  void prefetch() const {
    for (const int offset : {0, 64, 128}) __builtin_prefetch(reinterpret_cast<const char*>(this) + offset);
  }

  std::string_view key;
  std::string_view error;
  const Returned* returned;  // one for each kept output
  std::int64_t rows;         // that the function was given
};

// What the values of one output have been, over the groups that succeeded.
struct OutputExtent {
  [[nodiscard]] bool has(Kind kind) const { return (kinds & bit(kind)) != 0; }
  static unsigned bit(Kind kind) { return 1U << static_cast<unsigned>(kind); }
  void merge(const OutputExtent& other);

  unsigned kinds = 0;
  Index least_rows = INT64_MAX;  // these three are of the matrices
  Index most_rows = 0;
  Index most_cols = 0;
};

// Where an input row's values are. A dropped row has no group.
struct RowPlace {
  const GroupResult* group;
  Index row;
};

// The results of groups. One thread uses it at a time. Adding a group rarely allocates, and never moves another.
class ResultStore {
 public:
  explicit ResultStore(std::size_t outputs) : extents_(outputs) {}

  // Copies `values[output]` for each output that is `kept`. None is a list.
  const GroupResult* add_success(std::string_view key, std::int64_t rows, std::span<const Value> values,
                                 std::span<const std::size_t> kept);
  const GroupResult* add_failure(std::string_view key, std::int64_t rows, std::string_view error);
  void take_over(ResultStore&& other);
  void sort_by_key();

  [[nodiscard]] std::span<const GroupResult* const> groups() const { return groups_; }
  [[nodiscard]] const OutputExtent& extent(std::size_t kept_output) const { return extents_[kept_output]; }
  [[nodiscard]] std::int64_t failures() const { return failures_; }
  [[nodiscard]] std::int64_t groups_with_nan() const { return groups_with_nan_; }

 private:
  GroupResult* add(std::string_view key, std::int64_t rows);
  template <class T>
  const T* copy_of(std::span<const T> items);

  Slab memory_;
  std::vector<Slab> memory_taken_over_;
  LargeVector<const GroupResult*> groups_;
  std::vector<OutputExtent> extents_;
  std::int64_t failures_ = 0;
  std::int64_t groups_with_nan_ = 0;
};

struct Results {
  ResultStore store;             // in key order
  LargeVector<RowPlace> places;  // by input row, only for --per-row
};

}  // namespace fanfold::jobs
