#include "trace/report/perfetto.h"

#include "base/error.h"
#include "trace/report/metrics_json.h"

namespace fanfold::trace {
namespace {

// Viewers drop negative times, and read the others as doubles, which past this no longer tell nanoseconds apart.
constexpr Nanoseconds kLatestStart = 1'000'000'000'000'000;

class PerfettoWriter {
 public:
  PerfettoWriter(const Analysis& analysis, Sink sink)
      : analysis_(analysis), out_(sink), next_tid_(std::ssize(analysis.trace.processes) + 1) {
    const Nanoseconds start = analysis.metrics.start;
    if (start < 0 || start > kLatestStart) origin_ = start;
    for (const EventName& name : analysis.trace.names) names_.push_back(json_string(name.text));
  }

  void write() {
    out_.write(R"({"displayTimeUnit":"ns","otherData":{"zero_unix_ns":")", analysis_.trace.zero, R"(","origin_ns":")",
               origin_, R"("},"traceEvents":[)");
    for (std::size_t i = 0; i < analysis_.trace.processes.size(); ++i) add_process(i);
    out_.write("\n]}\n");
    out_.flush();
  }

 private:
  // Leaves the object open.
  void start_event(char phase, std::string_view name, std::string_view place, Nanoseconds time) {
    out_.write(separator_, R"({"ph":")", phase, R"(","name":)", name, place, R"(,"ts":)",
               InMicroseconds{time - origin_});
    separator_ = ",\n";
  }

  void add_label(std::string_view kind, std::string_view place, std::string_view label) {
    start_event('M', kind, place, origin_);
    out_.write(R"(,"args":{"name":)", json_string(label), "}}");
  }

  // The system's ids repeat between hosts and restarts, so processes and threads are numbered anew.
  void add_process(std::size_t index) {
    const Process& process = analysis_.trace.processes[index];
    const std::string whole = text(R"(,"pid":{0},"tid":{0})", index + 1);
    add_label(R"("process_name")", whole, text("{} on {}", label_of(process), process.host));
    std::vector<std::string> places;
    for (const Thread& thread : process.threads) {
      places.push_back(text(R"(,"pid":{},"tid":{})", index + 1, next_tid_++));
      add_label(R"("thread_name")", places.back(), text("{} {}", thread.role, thread.id));
    }
    add_regions(analysis_.regions[index], places);
    for (std::size_t thread = 0; thread < places.size(); ++thread) add_events(process.threads[thread], places[thread]);
    if (process.state == Process::State::died) {
      start_event('i', R"("last seen before it died")", whole, process.last_seen);
      out_.write(R"(,"s":"p"})");
    }
  }

  void add_regions(const std::vector<Region>& regions, const std::vector<std::string>& places) {
    std::vector<std::vector<Nanoseconds>> enclosing_ends(places.size());
    for (const Region& region : regions) {
      const EventName& name = analysis_.trace.names[region.name];
      std::vector<Nanoseconds>& ends = enclosing_ends[region.thread];
      while (!ends.empty() && ends.back() <= region.start) ends.pop_back();
      const bool nests = !name.is_matched && (ends.empty() || region.end <= ends.back());
      const std::string_view category = name.is_waiting ? R"(,"cat":"waiting")" : R"(,"cat":"region")";

      start_event(nests ? 'X' : 'b', names_[region.name], places[region.thread], region.start);
      out_.write(category, R"(,"args":{"open":)", region.parameter_open);
      if (region.is_finished) {
        out_.write(R"(,"close":)", region.parameter_close);
      } else {
        out_.write(R"(,"unfinished":true)");
      }
      if (nests) {
        ends.push_back(region.end);
        out_.write(R"(},"dur":)", InMicroseconds{region.length()}, '}');
      } else {
        out_.write(R"(},"id":")", ++asynchronous_, "\"}");
        start_event('e', names_[region.name], places[region.thread], region.end);
        out_.write(category, R"(,"id":")", asynchronous_, "\"}");
      }
    }
  }

  void add_events(const Thread& thread, std::string_view place) {
    for (const Event& event : thread.events) {
      if (event.kind == Event::Kind::point) {
        start_event('i', names_[event.name], place, event.time);
        out_.write(R"(,"s":"t","args":{"parameter":)", event.parameter, "}}");
      } else if (event.kind == Event::Kind::counter) {
        start_event('C', names_[event.name], place, event.time);
        out_.write(R"(,"args":{"value":)", event.parameter, "}}");
      } else if (event.kind == Event::Kind::gap) {
        start_event('i', R"("events lost")", place, event.time);
        out_.write(R"(,"s":"t"})");
      }
    }
  }

  const Analysis& analysis_;
  TextWriter out_;
  std::vector<std::string> names_;  // as JSON
  std::string_view separator_ = "\n";
  Nanoseconds origin_ = 0;
  std::int64_t next_tid_;
  std::int64_t asynchronous_ = 0;
};

}  // namespace

void write_perfetto(const Analysis& analysis, Sink sink) { PerfettoWriter(analysis, sink).write(); }

}  // namespace fanfold::trace
