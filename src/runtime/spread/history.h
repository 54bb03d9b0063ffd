#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "ir/parfor.h"
#include "ir/parfor/slices.h"
#include "runtime/bytecode.h"

namespace fanfold::runtime::spread {

// Whether a loop is too brief to be worth spreading, so that every rank had better run all of it. Ranks must agree
// without a word, so this goes only by what they all know: the loop's values, and the times that they last shared.
class Brevity {
 public:
  // `sizes` are those of the loop's values, on which its work may depend.
  bool expects_brief(const std::vector<double>& sizes);
  // After a spread run. `work` is what all of it would take one rank, and `price` what spreading it costs.
  void note(const std::vector<double>& sizes, Clock::duration work, Clock::duration price);

 private:
  std::vector<double> largest_;  // with which it has lately been brief
  std::int64_t runs_granted_ = 0;
  std::int64_t runs_left_ = 0;
};

// What a rank knows of one outermost loop, from its first run on. Only the script's own thread uses it.
struct History {
  explicit History(const ir::For& loop) : roles(ir::roles_in(loop)), slices(ir::slices_in(loop)) {}

  // Whether this run of the loop had better not be spread.
  bool is_better_unspread(const ParallelLoop& loop, const Value* frame, std::int64_t iterations);
  void add(const std::map<int, std::int64_t>& iterations);

  ir::Roles roles;
  ir::Slices slices;
  Brevity brevity;
  std::vector<double> sizes;  // of the present run

  std::set<std::string> forms;
  std::vector<std::int64_t> iterations_by_rank;
  std::int64_t iterations_on_all = 0;
  std::int64_t iterations_recalled = 0;
};

History& history_of(const ParallelLoop& loop, int ranks);
// About what it costs to spread a loop whose values and outcome take so many bytes in all to send.
Clock::duration price_of_spreading(std::int64_t bytes);

// For -explain and -stats: a line for each loop that has run on several ranks.
std::string forms_text(const Bytecode& bytecode);
std::string iterations_text(const Bytecode& bytecode);

}  // namespace fanfold::runtime::spread
