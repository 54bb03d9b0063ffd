#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "fanfold/ensemble.h"

namespace fanfold::capi {

// How a call ended, in the C API's terms.
struct Outcome {
  static Outcome of(const std::exception_ptr& error);
  static Outcome of_call(FunctionRef<void()> work);

  [[nodiscard]] bool is_done() const { return status == FANFOLD_ENSEMBLE_DONE; }
  // Throws the class of error that the status stands for, if any.
  void raise() const;

  std::int64_t status = FANFOLD_ENSEMBLE_DONE;
  std::string message;
};

// The processes of one runner. Its methods are collectives, which throw JobError once one of the user's has failed.
class Team {
 public:
  // Null stands for this process alone. Throws InputError for a team whose ranks could not even be told of an error.
  explicit Team(const fanfold_team* team);

  [[nodiscard]] std::int64_t rank() const { return team_.rank; }
  [[nodiscard]] std::int64_t ranks() const { return team_.ranks; }
  [[nodiscard]] bool is_leader() const { return rank() == 0; }

  template <class Words>
  void broadcast(std::span<Words> values) {
    static_assert(sizeof(Words) % kWord == 0);
    broadcast_words(values.data(), values.size_bytes() / kWord);
  }
  template <class Words>
  void broadcast_one(Words& value) {
    broadcast(std::span(&value, 1));
  }
  void broadcast_text(std::string& text);

  // Every rank's value on the leader, and nothing on the others.
  template <class Words>
  std::vector<Words> gather(const Words& own) {
    static_assert(sizeof(Words) % kWord == 0);
    std::vector<Words> all(is_leader() ? ranks() : 0);
    gather_evenly(&own, sizeof(Words) / kWord, all.data());
    return all;
  }

  // Where each rank's slice lies in a whole state, which only the leader knows.
  struct Slices {
    std::vector<std::int64_t> counts;
    std::vector<std::int64_t> starts;
  };
  void scatter(std::span<const double> whole, const Slices& slices, std::span<double> own);
  void gather(std::span<const double> own, const Slices& slices, std::span<double> whole);

  // Gives all ranks the failure of the lowest that has one, with a last line to say which that was.
  Outcome agree_on(Outcome own);
  // Throws the leader's failure on all ranks.
  void raise_leaders(Outcome outcome);

 private:
  static constexpr std::size_t kWord = 8;

  void broadcast_words(void* words, std::size_t count);
  void gather_evenly(const void* own, std::size_t count, void* all);
  template <class Function, class... Arguments>
  void call(const char* name, Function function, Arguments... arguments);

  fanfold_team team_;
  std::string broken_;  // why; the ranks are then out of step, and another collective could hang
};

}  // namespace fanfold::capi
