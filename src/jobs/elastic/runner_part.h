#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <optional>

#include "base/control_scope.h"
#include "jobs/common/elastic.h"
#include "jobs/elastic/welcome.h"
#include "net/driven_transport.h"

namespace fanfold::jobs {

// One runner's time in a job: it waits for the welcome, and watches for the job's end while the runner works.
class RunnerPart final : private net::Transport {
 public:
  struct Setup {
    // The same transport, if the job is elastic. Otherwise the loss of any rank ends it.
    net::DrivenTransport* elastic = nullptr;
    const std::atomic<bool>* leaving = nullptr;
    std::function<void(std::exception_ptr)> when_stuck;  // as in GangOptions
  };

  RunnerPart(net::Transport& transport, Setup setup) : transport_(transport), setup_(std::move(setup)) {}

  // These three end quietly if the job does, or if the runner is to leave. They throw JobError if the root is lost,
  // and Cancelled if this process is asked to stop.
  std::optional<Welcome> wait_for_welcome();
  // What to add to this host's clock to get that of the root's.
  std::int64_t measure_clock_offset();
  void run(const Welcome& welcome, RunnerJob job);

 private:
  // What the runner's job sees. It hears of the root's loss only once it is known what that means.
  [[nodiscard]] net::Rank rank() const override { return transport_.rank(); }
  [[nodiscard]] int ranks() const override { return transport_.ranks(); }
  void send(net::Rank to, net::Channel channel, net::Buffer message) override;
  std::optional<net::Event> receive(net::Channel channel, net::Deadline deadline) override;

  // The rest of the root's next message, which must be of this kind. Empty if there will be none.
  std::optional<std::string> expect(ToRunner kind);
  // Says whether the event is the end, and notes what kind.
  bool is_the_end(const net::Event& event);
  void watch();

  net::Transport& transport_;
  Setup setup_;
  const JobControl& control_ = job_control();
  // It then falls silent, so that the root takes it for lost, and not its tasks for failed.
  std::atomic<bool> is_cancelled_ = false;
  std::atomic<bool> abandoned_ = false;
  // Written before that is set.
  std::string cause_;
  std::exception_ptr loss_;
};

}  // namespace fanfold::jobs
