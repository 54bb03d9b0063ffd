#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pool/nodes/nodes.h"

// The lines of JSON between the daemon and the agent on a Ray node. python/fanfold/_pool/ carries them.
namespace fanfold::pool {

struct Request {
  // The last two are for Python. `sweep` drops the records of launches that have not been mentioned.
  enum class Kind : std::uint8_t { start, adopt, stop, root_has_ended, forget, sweep, close };

  // Throws JobError.
  static Request read(std::string_view line);
  [[nodiscard]] std::string line() const;

  Kind kind;
  Launch launch;  // only `start` carries all of it
};

// One of these is set.
struct Report {
  struct Port {
    std::int64_t launch;
    int number;
  };

  // Throws JobError.
  static Report read(std::string_view line);
  [[nodiscard]] std::string line() const;

  std::optional<Nodes::Ended> ended;
  std::optional<Port> port;
  std::optional<std::string> network;             // an agent's first
  std::optional<std::vector<Nodes::Host>> hosts;  // these two come from Python
  std::optional<std::string> error;
};

class LineReader {
 public:
  // Reads once. Empty at the end of the input.
  std::optional<std::vector<std::string>> read(int descriptor);

 private:
  std::string rest_;
};

}  // namespace fanfold::pool
