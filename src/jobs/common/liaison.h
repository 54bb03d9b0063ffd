#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include "base/progress.h"
#include "jobs/common/ranks.h"
#include "net/wire.h"

namespace fanfold::jobs {

// Carries to rank 0 what the others have to tell it while all are busy: progress, printed lines, and notes of what they
// have written. It also watches for the job's failure. A lone rank has no thread. Any threads may use it at once.
class Liaison {
 public:
  using TakeNote = std::function<void(net::WireReader& note)>;

  // `take_note` is called on rank 0, one note at a time and in each sender's order.
  Liaison(const JobRank& rank, Progress& progress, TakeNote take_note);
  ~Liaison();

  void print_line(std::string_view line);
  // Not for rank 0.
  void send_note(std::string_view note);
  // Returns once rank 0 has taken all that this rank has sent.
  void flush();

  // Set once the job cannot succeed. Whoever else sets it must throw a cause of its own.
  [[nodiscard]] std::atomic<bool>& stopped() { return stopped_; }
  void throw_if_stopped();

 private:
  enum class Kind : std::uint64_t { progress, line, note, flush, flushed, stop, wake };

  void send(net::Rank to, Kind kind, std::string_view bytes = {});
  void send_in_bounds(Kind kind, std::string_view bytes);
  void wait_for_root(std::optional<net::Deadline> deadline = {});
  void listen();
  void handle(const net::Event& event);
  void stop_for(const std::exception& error);

  const JobRank& rank_;
  Progress& progress_;
  TakeNote take_note_;
  std::vector<Progress::Count> counts_;  // the listener's, by rank
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> ending_ = false;
  std::atomic<std::size_t> unflushed_ = 0;

  std::mutex mutex_;  // guards what follows
  std::condition_variable changed_;
  std::uint64_t flushes_asked_ = 0;
  std::uint64_t flushes_done_ = 0;
  std::exception_ptr failure_;

  std::thread listener_;
};

}  // namespace fanfold::jobs
