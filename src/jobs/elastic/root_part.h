#pragma once

#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "jobs/common/elastic.h"
#include "jobs/elastic/job_file.h"
#include "jobs/elastic/welcome.h"

namespace fanfold::jobs {

// The root's side of who is in a job: it welcomes runners, and fails the job when those that it needs are gone.
class RootPart final : public ElasticRoot, private net::Transport {
 public:
  // With an `address` the job is elastic. Otherwise the loss of any rank fails it.
  RootPart(net::Transport& transport, const RankSetup& setup, const RunnerOptions& options,
           std::optional<JobAddress> address);
  ~RootPart() override;

  [[nodiscard]] net::Transport& transport() override { return *this; }
  [[nodiscard]] bool may_have_others() const override { return ranks() > 1 || !options_.job_file.empty(); }
  void start_runners(std::string_view brief) override;

  // Makes the task server throw it. Any thread may call it.
  void interrupt(const std::exception_ptr& error);
  // Removes the job file, and tells the founders.
  void end();

 private:
  [[nodiscard]] net::Rank rank() const override { return 0; }
  [[nodiscard]] int ranks() const override { return transport_.ranks(); }
  void send(net::Rank to, net::Channel channel, net::Buffer message) override;
  std::optional<net::Event> receive(net::Channel channel, net::Deadline deadline) override;

  void keep_door();
  void answer(const net::Event& event);
  void note_loss(const net::Event& event);

  net::Transport& transport_;
  const RankSetup& setup_;
  const RunnerOptions& options_;
  std::optional<JobAddress> address_;
  std::optional<JobFile> file_;

  // The doorkeeper's, once it has started.
  Welcome welcome_;
  std::map<net::Rank, std::string> hosts_;  // of the runners that joined
  std::thread doorkeeper_;

  std::atomic<bool> is_interrupted_ = false;
  std::once_flag first_interruption_;
  std::exception_ptr interruption_;
};

}  // namespace fanfold::jobs
