#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "jobs/apply/call.h"
#include "shuffle/record.h"

namespace fanfold::jobs {

// Which indicator columns one group's matrices have. A level that a fit cannot estimate is left out of the call, and
// comes back as a null row of its results; scoring leaves out the same ones. It is one thread's.
class Design {
 public:
  using Records = std::span<const shuffle::Record>;

  explicit Design(const Call& call);

  // For each group, in this order. They throw GroupFault.
  void begin_group();
  // A stored matrix without its null rows, whose levels it leaves out.
  [[nodiscard]] Matrix follow_model(Matrix stored, const StoredArgument& argument);
  // Leaves out the levels that the rows lack, if the function says which of its results' rows are theirs.
  void follow_rows(Records records);
  // `records` start with the values of the matrix's table.
  [[nodiscard]] Matrix gather(const BoundMatrix& matrix, Records records) const;
  void restore_terms(std::span<Value> returned) const;

  [[nodiscard]] bool may_refuse_rows() const { return may_refuse_rows_; }
  // Why a row of the input has a level that cannot be used, or nothing.
  [[nodiscard]] std::string fault_in(shuffle::Record record) const;

 private:
  static constexpr Index kNoColumn = -1;

  struct Levels {
    std::vector<char> usable;
    std::vector<Index> column;  // by level, counting from the factor's first
    Index columns = 0;
    bool has_estimates = true;
    std::optional<std::size_t> word;  // where the input's records have it, if it follows the rows
  };

  void choose_factors_to_follow();
  void number_columns(std::size_t factor, std::optional<std::size_t> base);
  [[nodiscard]] std::string fault_in(std::size_t factor, double code) const;
  [[nodiscard]] Matrix restored(const Matrix& returned, std::size_t output) const;

  const Call& call_;
  std::vector<std::optional<std::vector<Term>>> terms_;  // by output
  std::unordered_map<std::string, Term> indicators_;     // by name
  bool may_refuse_rows_ = false;
  bool intercept_is_off_ = false;

  std::vector<Levels> levels_;  // by factor
  bool is_narrowed_ = true;
  bool has_intercept_estimate_ = true;
};

}  // namespace fanfold::jobs
