#include "trace/report/csv.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/error.h"
#include "trace/report/time_order.h"

namespace fanfold::trace {
namespace {

using Kind = Event::Kind;

constexpr std::string_view kRegionColumns =
    "rank,start_time,end_time,region,parameter_open,parameter_close,unfinished,thread,thread_role";

std::string field(std::string_view given, CellGuard guard) {
  std::string value = guard.guarded(given);
  // A spreadsheet may split at semicolons and tabs too.
  if (value.find_first_of(guard.for_spreadsheets ? ",;\t\"\r\n" : ",\"\r\n") == std::string::npos) return value;
  std::string quoted = "\"";
  for (const char character : value) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

// Dots would hide where the rank starts.
std::string safe_in_file_name(std::string_view role) {
  constexpr std::size_t kLongest = 100;
  std::string safe(role.empty() ? "_" : role.substr(0, kLongest));
  std::ranges::replace_if(
      safe, [](unsigned char byte) { return byte >= 0x80 || (std::isalnum(byte) == 0 && byte != '-'); }, '_');
  return safe;
}

std::int64_t code_of(std::uint32_t name, Kind kind) {
  return kind == Kind::gap ? 0 : (std::int64_t{name} * 4) + static_cast<std::int64_t>(kind) + 1;
}

void add_regions(TextWriter& out, const Analysis& analysis, std::size_t index, CellGuard guard,
                 const std::string& more_fields) {
  const Process& process = analysis.trace.processes[index];
  std::vector<std::string> names;
  for (const EventName& name : analysis.trace.names) names.push_back(field(name.text, guard));
  std::vector<std::string> endings;
  for (const Thread& thread : process.threads) {
    endings.push_back(text("{},{}{}\n", thread.id, field(thread.role, guard), more_fields));
  }
  for (const Region& region : analysis.regions[index]) {
    out.write(process.rank, ',', InMilliseconds{region.start}, ',', InMilliseconds{region.end}, ',', names[region.name],
              ',', region.parameter_open, ',');
    if (region.is_finished) {
      out.write(region.parameter_close, ",0,", endings[region.thread]);
    } else {
      out.write(",1,", endings[region.thread]);
    }
  }
}

}  // namespace

std::vector<std::string> csv_names(const Trace& trace, std::string_view prefix) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const Process& process : trace.processes) {
    const std::string role =
        safe_in_file_name(process.role) + (process.restart > 0 ? text("-restart{}", process.restart) : "");
    std::string name = text("{}.{}.{}.csv", prefix, role, process.rank);
    for (int copy = 2; !taken.insert(name).second; ++copy)
      name = text("{}.{}-{}.{}.csv", prefix, role, copy, process.rank);
    names.push_back(std::move(name));
  }
  return names;
}

void write_regions(const Analysis& analysis, std::size_t process, CellGuard guard, Sink sink) {
  TextWriter out(sink);
  out.write(kRegionColumns, '\n');
  add_regions(out, analysis, process, guard, "");
  out.flush();
}

void write_all_regions(const Analysis& analysis, CellGuard guard, Sink sink) {
  TextWriter out(sink);
  out.write(kRegionColumns, ",role,restart\n");
  for (std::size_t i = 0; i < analysis.regions.size(); ++i) {
    const Process& process = analysis.trace.processes[i];
    add_regions(out, analysis, i, guard, text(",{},{}", field(process.role, guard), process.restart));
  }
  out.flush();
}

void write_events(const Process& process, Sink sink) {
  TextWriter out(sink);
  out.write("time first event (ms),event,parameter,thread\n");
  std::vector<std::span<const Event>> threads;
  for (const Thread& thread : process.threads) threads.emplace_back(thread.events);
  in_time_order(std::move(threads), [&](const Event& event, std::uint32_t thread) {
    out.write(InMilliseconds{event.time}, ',', code_of(event.name, event.kind), ',', event.parameter, ',',
              process.threads[thread].id, '\n');
  });
  out.flush();
}

void write_event_codes(const Trace& trace, CellGuard guard, Sink sink) {
  TextWriter out(sink);
  out.write("name,begin,end,point,counter,waiting,matched,unit\n");
  for (std::uint32_t id = 0; id < trace.names.size(); ++id) {
    const EventName& name = trace.names[id];
    out.write(field(name.text, guard), ',');
    for (const Kind kind : {Kind::begin, Kind::end, Kind::point, Kind::counter}) out.write(code_of(id, kind), ',');
    out.write(name.is_waiting ? "1," : "0,", name.is_matched ? "1," : "0,", field(name.unit, guard), '\n');
  }
  out.flush();
}

}  // namespace fanfold::trace
