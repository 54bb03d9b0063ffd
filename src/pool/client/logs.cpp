#include "pool/client/logs.h"

#include <unistd.h>

#include <cstdio>
#include <map>
#include <thread>

#include "base/printable.h"

namespace fanfold::pool {
namespace {

// Whole lines, so that ranks do not break into each other's. A file or a pipe gets a lone rank's bytes as they are.
class Printer {
 public:
  explicit Printer(bool labels) : labels_(labels), is_terminal_(isatty(STDOUT_FILENO) != 0) {}

  void add(const LogPart& part) {
    constexpr std::size_t kLongestLine = std::size_t{1} << 20;
    if (!labels_ && !is_terminal_) return print(part.bytes);
    std::string& held = unfinished_[part.rank];
    held += part.bytes;
    std::string lines;
    std::size_t start = 0;
    for (std::size_t end = 0; (end = held.find('\n', start)) != std::string::npos; start = end + 1) {
      lines += line(part.rank, std::string_view(held).substr(start, end - start));
    }
    held.erase(0, start);
    if (held.size() > kLongestLine) lines += line(part.rank, std::exchange(held, {}));
    print(lines);
  }

  void finish() {
    for (const auto& [rank, held] : std::exchange(unfinished_, {})) {
      if (!held.empty()) print(line(rank, held));
    }
  }

 private:
  [[nodiscard]] std::string line(int rank, std::string_view bytes) const {
    std::string shown = labels_ ? text("[{}] ", rank) : "";
    if (!is_terminal_) return shown.append(bytes) + '\n';
    if (bytes.ends_with('\r')) bytes.remove_suffix(1);
    return shown + printable_lines(bytes) + '\n';
  }

  bool labels_;
  bool is_terminal_;
  std::map<int, std::string> unfinished_;
};

// Only as far as the log went at first, or a talkative job would keep this going for ever.
void print_so_far(Client& client, JobId job, int rank, Printer& printer) {
  ReadLogs request{.job = job, .first_rank = rank, .offsets = {0}};
  std::optional<std::int64_t> size;
  while (!size || request.offsets[0] < *size) {
    const auto logs = client.ask<Logs>(request);
    if (logs.parts.empty()) break;
    if (!size) size = logs.parts[0].size;
    printer.add(logs.parts[0]);
    request.offsets[0] += std::ssize(logs.parts[0].bytes);
  }
  printer.finish();
}

void follow(Client& client, ReadLogs request, Printer& printer) {
  while (true) {
    const auto logs = client.ask<Logs>(request);
    for (const LogPart& part : logs.parts) {
      printer.add(part);
      request.offsets.at(part.rank - request.first_rank) += std::ssize(part.bytes);
    }
    if (!logs.parts.empty()) continue;
    if (logs.is_finished) return printer.finish();
    // The daemon could not watch the files.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

}  // namespace

void print_logs(Client& client, JobId job, std::optional<int> only_rank, bool follows) {
  const int first = only_rank.value_or(0);
  const std::size_t ranks = only_rank ? 1 : client.ask<Overview>(Status{.jobs = {job}}).jobs.at(0).tasks.size();
  Printer printer(ranks > 1);
  if (follows) return follow(client, {job, first, std::vector<std::int64_t>(ranks), true}, printer);
  for (std::size_t index = 0; index < ranks; ++index) {
    print_so_far(client, job, first + static_cast<int>(index), printer);
  }
}

void print(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0) {
    fail<JobError>("cannot write to standard output: {}", std::generic_category().message(errno));
  }
}

}  // namespace fanfold::pool
