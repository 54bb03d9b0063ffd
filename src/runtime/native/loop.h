#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/native/translation.h"

namespace fanfold::runtime::native {

// A loop of a program, and the versions of it that have been compiled: one for each set of kinds with which it has
// proved hot. Any thread may call any method, and finding a version takes no lock.
class Loop {
 public:
  struct Version {
    Translation translation;
    fusion::KernelFunction function = nullptr;  // null if there is an obstacle
    const Version* older = nullptr;
  };

  // Both must outlive it. Throws InputError if FANFOLD_HOT_TURNS is not a count.
  Loop(const Bytecode& bytecode, Extent extent, const ir::Site& site);

  [[nodiscard]] const Version* find(const Value* frame, const Context& context) const;
  // Counts turns for which there was no version, and says whether they are now enough to pay for one.
  bool warm_up(std::int64_t turns);
  // If another thread is compiling, waits for it.
  const Version& compile(const Value* frame, const Context& context);

  [[nodiscard]] std::int64_t length() const { return extent_.end - extent_.head; }
  [[nodiscard]] const ir::Site& site() const { return site_; }
  // In the script, for traces. Needs a version.
  [[nodiscard]] std::int64_t line() const { return line_; }
  [[nodiscard]] bool is_native() const;
  // A line for -explain, or nothing if it has never been hot.
  [[nodiscard]] std::string describe() const;

 private:
  const Bytecode& bytecode_;
  Extent extent_;
  const ir::Site& site_;
  std::int64_t line_ = 0;
  std::int64_t hot_turns_;
  std::atomic<std::int64_t> turns_to_go_;
  std::atomic<const Version*> newest_ = nullptr;
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Version>> versions_;
};

}  // namespace fanfold::runtime::native
