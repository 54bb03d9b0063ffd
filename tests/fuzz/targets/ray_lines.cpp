// The lines between a pool's daemon and its agents on Ray's nodes.
#include "pool/nodes/ray/lines.h"
#include "targets/entries.h"

namespace fanfold::fuzz {
namespace {

void run(std::string_view input) {
  if (take<char>(input) == 'q') {
    pool::Request::read(pool::Request::read(input).line());
  } else {
    pool::Report::read(pool::Report::read(input).line());
  }
}

Seeds seeds() {
  pool::Request start{pool::Request::Kind::start};
  start.launch.command = {"caf\xe9"};
  start.launch.environment = {{"A", "b"}};
  return {
      'q' + start.line(), 'a' + pool::Report{.ended = pool::Nodes::Ended{1}}.line(), R"(a{"launch": 1, "port": 4000})",
      R"(a{"hosts": [{"name": "n", "capacity": {"cpu": 1000}, "labels": {}, "schedulable": true, "address": "", "network": ""}]})"};
}

}  // namespace

Entry ray_line() { return {'y', run, seeds}; }

}  // namespace fanfold::fuzz
