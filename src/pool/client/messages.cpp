#include "pool/client/messages.h"

#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/wire.h"

namespace fanfold::pool {
namespace {

// Its digit rises with any change to the fields below.
constexpr std::string_view kProtocol = "ffp1";

template <class T, class Wanted>
concept Is = std::is_same_v<std::remove_const_t<T>, Wanted>;

auto fields(Is<sched::Role> auto& it) {
  return std::tie(it.name, it.request, it.node_selector, it.min, it.priority, it.preemptable);
}
auto fields(Is<sched::Node> auto& it) { return std::tie(it.name, it.capacity, it.labels, it.schedulable); }
auto fields(Is<sched::Queue> auto& it) {
  return std::tie(it.name, it.weight, it.capability, it.guarantee, it.reclaimable, it.priority, it.open);
}
auto fields(Is<RoleSpec> auto& it) { return std::tie(it.role, it.replicas, it.command, it.environment, it.folder); }
auto fields(Is<SubmittedRole> auto& it) { return std::tie(it.spec, it.priority_class, it.has_own_priority, it.grace); }
auto fields(Is<SubmittedJob> auto& it) {
  return std::tie(it.name, it.name_space, it.queue, it.priority, it.priority_class, it.min, it.retries, it.roles);
}
auto fields(Is<Submit> auto& it) { return std::tie(it.token, it.environment, it.umask, it.jobs); }
auto fields(Is<Status> auto& it) {
  return std::tie(it.jobs, it.lists_unfinished, it.finished_before, it.most_finished);
}
auto fields(Is<Cancel> auto& it) { return std::tie(it.job); }
auto fields(Is<Wait> auto& it) { return std::tie(it.job); }
auto fields(Is<ReadLogs> auto& it) { return std::tie(it.job, it.first_rank, it.offsets, it.waits); }
auto fields(Is<Refusal> auto& it) { return std::tie(it.is_bad_input, it.message); }
auto fields(Is<Accepted> auto& it) { return std::tie(it.jobs, it.warnings); }
auto fields(Is<Preemption> auto& it) {
  return std::tie(it.time, it.victim, it.for_job, it.action, it.ranks, it.is_whole);
}
auto fields(Is<TaskView> auto& it) {
  return std::tie(it.role, it.state, it.node, it.request, it.cpus, it.gpus, it.exit_status);
}
auto fields(Is<JobView> auto& it) {
  return std::tie(it.id, it.name, it.user, it.queue, it.priority, it.state, it.reason, it.min, it.attempt,
                  it.exit_status, it.submitted, it.started, it.finished, it.command, it.tasks, it.preemptions);
}
auto fields(Is<NodeView> auto& it) { return std::tie(it.node, it.used); }
auto fields(Is<QueueView> auto& it) { return std::tie(it.queue, it.used, it.jobs); }
auto fields(Is<Counters> auto& it) {
  return std::tie(it.submitted, it.finished, it.evictions, it.starts, it.cycles, it.cycle_seconds,
                  it.preemption_attempts, it.preemption_victims);
}
auto fields(Is<Overview> auto& it) { return std::tie(it.jobs, it.earlier_jobs, it.nodes, it.queues, it.counters); }
auto fields(Is<LogPart> auto& it) { return std::tie(it.rank, it.bytes, it.size); }
auto fields(Is<Logs> auto& it) { return std::tie(it.parts, it.is_finished); }

template <class T>
void pack(WireWriter& out, const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    out.put(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.put_text(value);
  } else if constexpr (requires { value.has_value(); }) {
    out.put(value.has_value());
    if (value) pack(out, *value);
  } else if constexpr (requires { value.first; }) {
    pack(out, value.first);
    pack(out, value.second);
  } else if constexpr (requires { value.begin(); }) {
    out.put<std::uint64_t>(value.size());
    for (const auto& item : value) pack(out, item);
  } else {
    std::apply([&](const auto&... field) { (pack(out, field), ...); }, fields(value));
  }
}

// A list grows item by item, so a false count runs out of bytes before it can cost memory.
template <class T>
void unpack(WireReader& in, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    value = in.get<char>() != 0;
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = in.get<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.get_text();
  } else if constexpr (requires { value.has_value(); }) {
    if (in.get<char>() != 0) unpack(in, value.emplace());
  } else if constexpr (requires { value.begin(); }) {
    for (auto left = in.get<std::uint64_t>(); left > 0; --left) {
      if constexpr (requires { typename T::key_type; }) {
        unpack(in, value[std::string(in.get_text())]);
      } else {
        unpack(in, value.emplace_back());
      }
    }
  } else {
    std::apply([&](auto&... field) { (unpack(in, field), ...); }, fields(value));
  }
}

template <class Message>
std::string framed(const Message& message) {
  WireWriter body;
  body.put(static_cast<std::uint8_t>(message.index()));
  std::visit([&](const auto& kind) { pack(body, kind); }, message);
  WireWriter header;
  header.put_raw(kProtocol).put(static_cast<std::uint32_t>(body.bytes().size()));
  return std::string(header.bytes()).append(body.bytes());
}

template <class Message, std::size_t... kKinds>
std::optional<Message> parsed(std::string_view body, std::index_sequence<kKinds...> /*kinds*/) {
  try {
    WireReader in(body, 0);
    const std::size_t kind = in.get<std::uint8_t>();
    in.require(kind < sizeof...(kKinds));
    Message message;
    ((kind == kKinds ? unpack(in, message.template emplace<kKinds>()) : void()), ...);
    in.require(in.left() == 0);
    return message;
  } catch (const JobError&) {
    return std::nullopt;
  }
}

}  // namespace

std::string frame_of(const Request& request) { return framed(request); }

std::string frame_of(const Reply& reply) { return framed(reply); }

std::optional<std::size_t> body_size(std::string_view header) {
  if (!header.starts_with(kProtocol)) return std::nullopt;
  return WireReader(header.substr(kProtocol.size()), 0).get<std::uint32_t>();
}

std::optional<Request> parse_request(std::string_view body) {
  return parsed<Request>(body, std::make_index_sequence<std::variant_size_v<Request>>());
}

std::optional<Reply> parse_reply(std::string_view body) {
  return parsed<Reply>(body, std::make_index_sequence<std::variant_size_v<Reply>>());
}

}  // namespace fanfold::pool
