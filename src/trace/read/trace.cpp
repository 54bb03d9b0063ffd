#include "trace/read/trace.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <tuple>
#include <unordered_map>

#include "base/error.h"
#include "trace/read/stored_events.h"
#include "trace/read/stored_names.h"

namespace fanfold::trace {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> files_of(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::vector<std::string> files;
  for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
    if (entry->path().extension() == format::kExtension) files.push_back(entry->path());
  }
  if (error) fail<InputError>("cannot read `{}`: {}", path, error.message());
  if (files.empty()) fail<InputError>("`{}` holds no trace: none of its files ends in `{}`", path, format::kExtension);
  std::ranges::sort(files);
  return files;
}

// Up to 2116. With this bound on what a file says, no sum of times overflows.
std::int64_t plausible(std::int64_t unix_time) { return std::clamp<std::int64_t>(unix_time, 0, std::int64_t{1} << 62); }

class TraceBuilder {
 public:
  // Throws InputError if nothing can be read.
  void add(const std::string& path) {
    StoredFile file(path);
    StoredEvents events = read_events(file);
    const StoredNames names = read_names(file);
    Process process = file.process();
    process.dropped += events.missing;
    process.began = plausible(file.identity().began) + process.clock_offset;
    process.last_seen = file.alive_nanoseconds();
    name_events(file, names, events.threads);
    for (StoredThread& thread : events.threads) {
      const auto role = names.roles.find(thread.role);
      process.last_seen = std::max(process.last_seen, thread.events.back().time);
      process.threads.emplace_back(thread.id, role != names.roles.end() ? role->second : process.role,
                                   std::move(thread.events));
    }
    const std::int64_t zero = plausible(file.identity().zero);
    trace_.zero = trace_.processes.empty() ? zero : std::min(trace_.zero, zero);
    keep_one_copy(file.identity().check, std::move(process));
    for (std::string& warning : file.warnings()) warn(std::move(warning));
  }

  void warn(std::string warning) { trace_.warnings.push_back(std::move(warning)); }

  // Until now a process's beginning is a Unix time, and its other times count from there.
  Trace finish() {
    if (trace_.processes.empty()) throw InputError(trace_.warnings.front());
    for (Process& process : trace_.processes) {
      process.began -= trace_.zero;
      process.last_seen += process.began;
      for (Thread& thread : process.threads) {
        for (Event& event : thread.events) event.time += process.began;
      }
    }
    std::ranges::stable_sort(trace_.processes, {}, [](const Process& process) {
      return std::tie(process.role, process.rank, process.restart);
    });
    return std::move(trace_);
  }

 private:
  // Traces get copied from hosts while they grow, so the later copy is the better.
  void keep_one_copy(std::uint64_t identity, Process process) {
    const auto [entry, is_new] = places_.emplace(identity, trace_.processes.size());
    if (is_new) {
      trace_.processes.push_back(std::move(process));
      return;
    }
    Process& kept = trace_.processes[entry->second];
    if (process.last_seen > kept.last_seen) std::swap(kept, process);
    warn(text("`{}` is left out, since it records the same process as `{}`", process.file, kept.file));
  }

  std::uint32_t index_of(const EventName& name) {
    const auto [entry, is_new] = indices_.emplace(name.text, trace_.names.size());
    if (is_new) trace_.names.push_back(name);
    return entry->second;
  }

  void name_events(StoredFile& file, const StoredNames& names, std::vector<StoredThread>& threads) {
    std::unordered_map<std::uint32_t, std::uint32_t> indices;
    for (const auto& [id, name] : names.events) indices.emplace(id, index_of(name));
    bool lacks_names = false;
    for (StoredThread& thread : threads) {
      for (Event& event : thread.events) {
        if (event.kind == Event::Kind::gap) continue;
        const auto [entry, is_unknown] = indices.try_emplace(event.name);
        if (is_unknown) entry->second = index_of({event.name == 0 ? "(unnamed)" : text("(name {})", event.name)});
        lacks_names |= is_unknown && event.name != 0;
        event.name = entry->second;
      }
    }
    if (lacks_names) file.warn("lacks the names of some events, which are shown by number");
  }

  Trace trace_;
  std::unordered_map<std::string, std::uint32_t> indices_;
  std::map<std::uint64_t, std::size_t> places_;  // of processes, by the hash of their identity
};

}  // namespace

Trace read_trace(const std::string& path) {
  TraceBuilder builder;
  for (const std::string& file : files_of(path)) {
    try {
      builder.add(file);
    } catch (const InputError& error) {
      builder.warn(error.what());
    }
  }
  return builder.finish();
}

}  // namespace fanfold::trace
