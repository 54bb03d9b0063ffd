#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

namespace fanfold {

// A bar on standard error for the phases of a job, drawn only on a terminal. Any thread may call any method.
class Progress {
 public:
  explicit Progress(bool wanted);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { end(); }

  // Starts a phase that has `rows` to get through.
  void begin(std::string_view phase, std::int64_t rows);
  void advance(std::int64_t rows) {
    if (counts_) advance_visibly(rows);
  }
  // Ends the phase, and leaves its full bar on the screen.
  void keep();
  // Erases the bar.
  void end();

  // One rank draws the bar for all. The others only count, from a call before their first phase on.
  struct Count {
    bool operator==(const Count&) const = default;

    std::int64_t phase = 0;  // how many have begun
    std::int64_t rows = 0;
  };
  [[nodiscard]] bool is_visible() const { return visible_; }
  void count_unseen() { counts_ = true; }
  [[nodiscard]] Count count();
  void show_others(std::span<const Count> others);

  // Writes a line to standard error, above the bar if there is one.
  void print_line(std::string_view line);

 private:
  using Clock = std::chrono::steady_clock;

  void advance_visibly(std::int64_t rows);
  void draw();

  bool visible_;
  bool counts_ = visible_;
  std::atomic<std::int64_t> done_ = 0;
  std::mutex mutex_;   // guards the terminal and everything below
  std::string phase_;  // empty between phases
  std::int64_t phases_ = 0;
  std::int64_t total_ = 0;
  std::int64_t done_by_others_ = 0;
  Clock::time_point began_;
  Clock::time_point drawn_;
};

}  // namespace fanfold
