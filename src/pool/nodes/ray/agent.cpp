#include "pool/nodes/ray/agent.h"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "pool/nodes/command.h"
#include "pool/nodes/local_nodes.h"
#include "pool/nodes/ray/lines.h"

namespace fanfold::pool {
namespace {

void carry_out(Request request, const std::string& folder, LocalNodes& nodes) {
  Launch& launch = request.launch;
  launch.log = text("{}/{}.log", folder, launch.id);
  // The daemon follows gangs across nodes.
  if (launch.root != launch.id) launch.root = 0;
  // Only root can become the submitter. Otherwise tasks are the Ray user's, as all that the submitter runs on Ray is.
  if (geteuid() != 0) launch.identity = own_identity(launch.identity.umask);
  switch (request.kind) {
    case Request::Kind::start: return nodes.start(launch);
    case Request::Kind::adopt: return nodes.adopt(launch);
    case Request::Kind::stop: return nodes.stop(launch.id);
    case Request::Kind::root_has_ended: return nodes.order(launch.id, Order::root_has_ended);
    case Request::Kind::forget: unlink(launch.log.c_str()); return nodes.forget(launch.id);
    case Request::Kind::sweep:
    case Request::Kind::close: return;
  }
}

}  // namespace

void serve_as_agent(const std::string& folder, const std::string& node_address) {
  LocalNodes nodes(folder, {}, {}, LocalNodes::Tasks::die_with_process);
  const Descriptor output(dup(STDOUT_FILENO));
  const auto tell = [&](const Report& report) { std::ignore = output.write(report.line()); };
  tell({.network = network_of(node_address)});
  LineReader input;
  while (true) {
    std::array<pollfd, 2> watched{{{STDIN_FILENO, POLLIN, 0}, {nodes.descriptor(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), -1);
    for (const Nodes::Event& event : nodes.take_events()) {
      if (const auto* ended = std::get_if<Nodes::Ended>(&event)) tell({.ended = *ended});
    }
    if (watched[0].revents == 0) continue;
    const auto lines = input.read(STDIN_FILENO);
    if (!lines) return;
    for (const std::string& line : *lines) {
      const Request request = Request::read(line);
      const std::int64_t launch = request.launch.id;
      carry_out(request, folder, nodes);
      if (const int port = nodes.port_of(launch); port != 0) tell({.port = Report::Port{launch, port}});
    }
  }
}

}  // namespace fanfold::pool
