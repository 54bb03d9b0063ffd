#include "pool/nodes/launch_record.h"

#include <algorithm>
#include <sstream>

#include "pool/nodes/system.h"

namespace fanfold::pool {

LaunchRecord LaunchRecord::read(const std::string& path, std::int64_t launch) {
  using How = Nodes::Ended::How;
  LaunchRecord record;
  std::istringstream lines(content_of(path));
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    std::istringstream words(line);
    std::string kind;
    words >> kind;
    if (kind == "launch") words >> record.mark >> record.port;
    if (kind == "started") record.has_started = true;
    Nodes::Ended end{launch};
    if (unsigned how = 0; kind == "ended" && words >> how >> end.code >> end.was_stopped) {
      end.how = static_cast<How>(std::min(how, static_cast<unsigned>(How::lost)));
      std::getline(words >> std::ws, end.detail);
      record.end = end;
    }
  }
  return record;
}

std::string LaunchRecord::heading(const std::string& mark, int port) { return text("launch {} {}\n", mark, port); }

std::string LaunchRecord::start_line() { return "started\n"; }

std::string LaunchRecord::end_line(const Nodes::Ended& end) {
  std::string detail = end.detail;
  std::ranges::replace(detail, '\n', ' ');
  return text("ended {} {} {:d} {}\n", static_cast<int>(end.how), end.code, end.was_stopped, detail);
}

}  // namespace fanfold::pool
