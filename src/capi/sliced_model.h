#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "capi/team.h"
#include "jobs/ensemble/model.h"

namespace fanfold::capi {

// What the function of the user's that is running on this thread gave to fanfold_ensemble_fail.
std::string& reason_of_failure();

// The user's functions as a Model. The leader's calls make every rank of the team do the same on its slice.
class SlicedModel : public jobs::Model {
 public:
  SlicedModel(Team& team, const fanfold_model& model, std::int64_t slice_size, Team::Slices slices,
              std::atomic<bool>& leaving);

  // The leader's part in the job, and that of the other ranks, which lasts as long.
  void lead(const jobs::RunnerPlace& place, std::string_view brief);
  void follow();
  // Why the model failed, if it did. It is not called again after that.
  [[nodiscard]] const Outcome& failure() const { return failure_; }

  std::vector<double> init(const jobs::Turn& turn) override;
  double advance(const jobs::Turn& turn, std::span<const double> state, std::span<const double> observation,
                 std::span<double> next, std::vector<double>& summary) override;

 private:
  struct Order {
    enum class Kind : std::int64_t { init, advance, release };  // NOLINT(performance-enum-size): it travels as a word

    Kind kind;
    fanfold_turn turn;
  };

  fanfold_turn give(Order::Kind kind, const jobs::Turn& turn);
  void require_size(const char* name, std::int64_t size, std::int64_t found, const char* owner, const char* noun);
  void init_slice(const fanfold_turn& turn, std::span<double> whole);
  double advance_slice(const fanfold_turn& turn, std::span<const double> state, std::span<double> next);
  void gather(std::span<double> whole);
  void call(const char* name, const fanfold_turn& turn, FunctionRef<int()> function);

  Team& team_;
  fanfold_model model_;
  Team::Slices slices_;
  std::atomic<bool>& leaving_;
  const std::atomic<bool>* abandoned_ = nullptr;
  Outcome failure_;
  std::vector<double> slice_;  // a lone rank works in the whole state instead
  std::vector<double> observation_;
  std::vector<double> summary_;
};

}  // namespace fanfold::capi
