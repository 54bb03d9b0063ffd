#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pool/store/job.h"

// What a client and the daemon say to each other: one reply to each request. Texts are any bytes.
namespace fanfold::pool {

struct SubmittedRole {
  RoleSpec spec;  // the daemon sets its grace, and its priority unless it has its own
  std::string priority_class;
  bool has_own_priority = false;
  std::optional<double> grace;
};

struct SubmittedJob {
  std::string name;
  std::string name_space = "default";
  std::string queue = "default";
  std::optional<std::int64_t> priority;  // overrides the class
  std::string priority_class;
  int min = 1;
  int retries = 3;
  std::vector<SubmittedRole> roles;
};

// All of its jobs are accepted, or none. Sent again with the same token, it gets the same ids.
struct Submit {
  std::string token;
  Variables environment;
  mode_t umask = 022;
  std::vector<SubmittedJob> jobs;
};

// These jobs, or else the unfinished ones and a page of the finished.
struct Status {
  std::vector<JobId> jobs;
  bool lists_unfinished = true;
  std::int64_t finished_before = std::numeric_limits<std::int64_t>::max();
  std::int64_t most_finished = 0;
};

struct Cancel {
  JobId job = 0;
};

// Answered once the job is finished.
struct Wait {
  JobId job = 0;
};

struct ReadLogs {
  JobId job = 0;
  int first_rank = 0;
  std::vector<std::int64_t> offsets;  // for each rank from that one
  bool waits = false;                 // for something new, or the job's end
};

struct Refusal {
  bool is_bad_input = true;
  std::string message;
};

struct Accepted {
  std::vector<JobId> jobs;
  std::vector<std::string> warnings;
};

struct TaskView {
  std::string role;
  std::string state;
  std::string node;
  sched::Resources request;
  std::vector<int> cpus;
  std::vector<int> gpus;
  std::optional<int> exit_status;
};

// What anyone may know of a job.
struct JobView {
  JobId id = 0;
  std::string name;
  uid_t user = 0;
  std::string queue;
  std::int64_t priority = 0;
  std::string state;
  std::string reason;  // why it waits, or why it ended
  int min = 1;
  int attempt = 0;
  std::optional<int> exit_status;
  double submitted = 0;
  std::optional<double> started;
  std::optional<double> finished;
  std::vector<std::string> command;  // of rank 0, and only for the job's owner or root
  std::vector<TaskView> tasks;
  std::vector<Preemption> preemptions;
};

struct NodeView {
  sched::Node node;
  sched::Resources used;
};

struct QueueView {
  sched::Queue queue;
  sched::Resources used;
  std::map<std::string, std::int64_t> jobs;  // the unfinished, by state
};

// Since the daemon started.
struct Counters {
  std::int64_t submitted = 0;
  std::map<std::string, std::int64_t> finished;   // by state
  std::map<std::string, std::int64_t> evictions;  // of tasks, by action
  std::int64_t starts = 0;
  std::int64_t cycles = 0;
  double cycle_seconds = 0;
  std::int64_t preemption_attempts = 0;
  std::int64_t preemption_victims = 0;
};

struct Overview {
  std::vector<JobView> jobs;
  std::int64_t earlier_jobs = 0;  // finished ones that are left out
  std::vector<NodeView> nodes;
  std::vector<QueueView> queues;
  Counters counters;
};

struct LogPart {
  int rank = 0;
  std::string bytes;
  std::int64_t size = 0;  // of the whole log
};

struct Logs {
  std::vector<LogPart> parts;  // none is empty
  bool is_finished = false;    // so the sizes are final
};

using Request = std::variant<Submit, Status, Cancel, Wait, ReadLogs>;
using Reply = std::variant<Refusal, Accepted, JobView, Overview, Logs>;

// A frame is a header, which gives the protocol's version and the size of the body, and then the body.
inline constexpr std::size_t kHeaderBytes = 8;
inline constexpr std::size_t kMostRequestBytes = std::size_t{8} << 20;

std::string frame_of(const Request& request);
std::string frame_of(const Reply& reply);
// Nothing if it is of another protocol or version.
std::optional<std::size_t> body_size(std::string_view header);
// Nothing if the body is malformed.
std::optional<Request> parse_request(std::string_view body);
std::optional<Reply> parse_reply(std::string_view body);

}  // namespace fanfold::pool
