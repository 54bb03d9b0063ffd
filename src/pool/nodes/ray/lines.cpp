#include "pool/nodes/ray/lines.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace fanfold::pool {
namespace {

using Json = nlohmann::json;

constexpr auto kKinds =
    std::to_array<std::string_view>({"start", "adopt", "stop", "root_has_ended", "forget", "sweep", "close"});
constexpr auto kEndings = std::to_array<std::string_view>({"exited", "signalled", "never_started", "lost"});

template <class Enum>
Enum named(const auto& names, const Json& name) {
  const auto found = std::ranges::find(names, name.get<std::string>());
  if (found == names.end()) fail<JobError>("{} is unknown here; the nodes need the daemon's version", name.dump());
  return static_cast<Enum>(found - names.begin());
}

// The library would convert any number to an integer, even one that does not fit.
Json parsed(std::string_view line) {
  std::string key;
  return Json::parse(line, [&](int /*depth*/, Json::parse_event_t event, const Json& item) {
    if (event == Json::parse_event_t::key) item.get_to(key);
    if (item.is_number_float() && key != "grace")
      fail<JobError>("`{}` must be a whole number, not {}", key, item.dump());
    return true;
  });
}

// Words and paths need not be UTF-8, so each byte travels as the character of that number.
std::string characters_of(std::string_view bytes) {
  std::string characters;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) characters += static_cast<char>(0xc0U | (byte >> 6U));
    characters += static_cast<char>(byte & (byte >= 0x80 ? 0xbfU : 0xffU));
  }
  return characters;
}

std::string bytes_of(const std::string& characters) {
  std::string bytes;
  unsigned high = 0;
  for (const unsigned char unit : characters) {
    if (unit >= 0xc0) {
      high = unit << 6U;
    } else {
      bytes += static_cast<char>(unit >= 0x80 ? high | (unit & 0x3fU) : unit);
    }
  }
  return bytes;
}

void put_task(Json& out, const Launch& launch) {
  const Identity& who = launch.identity;
  out.update({{"user", who.user}, {"group", who.group}, {"groups", who.groups}, {"umask", who.umask}});
  out.update({{"request", launch.request}, {"cpus", launch.cpus}, {"gpus", launch.gpus}, {"grace", launch.grace}});
  out.update({{"folder", characters_of(launch.folder)}, {"command", Json::array()}, {"environment", Json::object()}});
  for (const std::string& word : launch.command) out["command"].push_back(characters_of(word));
  for (const auto& [name, value] : launch.environment) out["environment"][characters_of(name)] = characters_of(value);
}

void get_task(const Json& in, Launch& launch) {
  launch.identity = {in.at("user"), in.at("group"), in.at("groups").get<std::vector<gid_t>>(), in.at("umask")};
  in.at("request").get_to(launch.request);
  in.at("cpus").get_to(launch.cpus);
  in.at("gpus").get_to(launch.gpus);
  launch.grace = in.at("grace");
  launch.folder = bytes_of(in.at("folder"));
  for (const Json& word : in.at("command")) launch.command.push_back(bytes_of(word));
  for (const auto& [name, value] : in.at("environment").items()) launch.environment[bytes_of(name)] = bytes_of(value);
}

Nodes::Host host_of(const Json& in) {
  return {{in.at("name"), in.at("capacity").get<sched::Resources>(), in.at("labels").get<sched::Labels>(),
           in.at("schedulable")},
          in.at("address"),
          in.at("network")};
}

}  // namespace

std::string Request::line() const {
  Json out{{"do", kKinds.at(static_cast<std::size_t>(kind))},
           {"launch", launch.id},
           {"node", characters_of(launch.node)},
           {"root", launch.root},
           {"log", characters_of(launch.log)}};
  if (kind == Kind::start) put_task(out, launch);
  return out.dump() + "\n";
}

Request Request::read(std::string_view line) try {
  const Json in = parsed(line);
  Request request{named<Kind>(kKinds, in.at("do")), {.id = in.at("launch"), .root = in.at("root")}};
  if (request.kind == Kind::start) get_task(in, request.launch);
  return request;
} catch (const Json::exception& error) {
  fail<JobError>("a request to a node is malformed: {}", error.what());
}

std::string Report::line() const {
  Json out;
  if (network) out = {{"network", *network}};
  if (port) out = {{"launch", port->launch}, {"port", port->number}};
  if (ended) {
    out = {{"launch", ended->launch},
           {"how", kEndings.at(static_cast<std::size_t>(ended->how))},
           {"code", ended->code},
           {"was_stopped", ended->was_stopped},
           {"detail", ended->detail}};
  }
  return out.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Report Report::read(std::string_view line) try {
  const Json in = parsed(line);
  Report report;
  if (in.contains("error")) report.error = in["error"].get<std::string>();
  if (in.contains("port")) report.port = Port{in.at("launch"), in["port"]};
  if (in.contains("how")) {
    report.ended = Nodes::Ended{in.at("launch"), named<Nodes::Ended::How>(kEndings, in["how"]), in.at("code"),
                                in.at("was_stopped"), in.at("detail")};
  }
  if (in.contains("hosts")) std::ranges::transform(in["hosts"], std::back_inserter(report.hosts.emplace()), host_of);
  return report;
} catch (const Json::exception& error) {
  fail<JobError>("a report from Ray is malformed: {}", error.what());
}

std::optional<std::vector<std::string>> LineReader::read(int descriptor) {
  std::array<char, 1U << 16U> piece{};
  const ssize_t got = ::read(descriptor, piece.data(), piece.size());
  if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) return std::nullopt;
  rest_.append(piece.data(), std::max<ssize_t>(got, 0));
  std::vector<std::string> lines;
  std::size_t first = 0;
  for (std::size_t end = 0; (end = rest_.find('\n', first)) != std::string::npos; first = end + 1)
    lines.push_back(rest_.substr(first, end - first));
  rest_.erase(0, first);
  return lines;
}

}  // namespace fanfold::pool
