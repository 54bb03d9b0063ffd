// Traces, read and reported in every form. A piece that starts like a trace is a new file's header, and any other is a
// chunk's records. The target pads them, and repairs their checks.
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "fanfold/trace.h"
#include "targets/entries.h"
#include "trace/record/format.h"
#include "trace/report/csv.h"
#include "trace/report/metrics_json.h"
#include "trace/report/page.h"
#include "trace/report/perfetto.h"
#include "trace/report/summary.h"

namespace fanfold::fuzz {
namespace {

namespace format = trace::format;
using format::Kind;
using format::Record;

constexpr std::size_t kMostPieces = 16;

std::string header_from(std::string_view piece) {
  format::Header header{take<format::Identity>(piece)};
  const bool is_damaged = header.identity.check == 1;
  header.identity.check = header.identity.expected_check();
  header.spare = header.identity;
  if (is_damaged) header.identity.check = 1;
  const auto next = [&] {
    const auto value = take<std::int64_t>(piece);
    return value == 1 ? format::Gauge{} : format::gauge(value);
  };
  header.gauges = {next(), next(), next(), next(), next(), next()};
  return bytes_of(header);
}

// A record whose check starts with all ones stays damaged.
std::string chunk_from(std::string_view piece) {
  std::string chunk;
  std::uint64_t ticket = 0;
  std::uint64_t thread = 0;
  for (std::uint64_t place = 0; !piece.empty(); ++place) {
    auto record = take<Record>(piece);
    const Kind kind = record.kind();
    if (kind == Kind::thread) thread = record.second;
    const std::uint64_t salt = format::salt(ticket, kind <= Kind::gap ? thread : 0);
    if (record.seal >> 56 != 0xff) record = format::sealed(kind, record.id(), record.first, record.second, salt, place);
    if (place == 0) ticket = record.first;
    chunk += bytes_of(record);
  }
  chunk.resize(format::kChunkBytes);
  return chunk;
}

void report(const trace::Analysis& analysis) {
  std::string written;
  const auto sink = [&](std::string_view bytes) { written += bytes; };
  write_perfetto(analysis, sink);
  expect(nlohmann::json::accept(written), "the file for Perfetto is JSON");
  expect(nlohmann::json::accept(json_of(analysis)), "the metrics are JSON");
  summary_of(analysis);
  page_of(analysis);
  write_all_regions(analysis, {.for_terminal = true}, sink);
  write_event_codes(analysis.trace, {}, sink);
  for (const std::string& name : csv_names(analysis.trace, "trace"))
    expect(name.find('/') == std::string::npos, "a table's name stays in its folder");
  for (std::size_t process = 0; process < analysis.trace.processes.size(); ++process) {
    write_regions(analysis, process, {.for_spreadsheets = true}, sink);
    write_events(analysis.trace.processes[process], sink);
  }
}

void run(std::string_view input) {
  std::vector<std::string_view> pieces = pieces_of(input);
  pieces.resize(std::min(pieces.size(), kMostPieces));
  std::vector<std::string> files;
  for (const std::string_view piece : pieces) {
    if (files.empty() || piece.starts_with("FFTRACE")) {
      files.push_back(header_from(piece));
    } else {
      files.back() += chunk_from(piece);
    }
  }
  empty_folder("trace");
  for (std::size_t at = 0; at < files.size(); ++at) write_file(text("trace/{}.fftrace", at), files[at]);
  report(trace::analyse(trace::read_trace("trace")));
}

std::string record(Kind kind, std::uint32_t id, std::uint64_t first, std::uint64_t second) {
  return bytes_of(format::sealed(kind, id, first, second, 0, 0));
}

// Each name is begun, counted at and ended once or more, and later ranks are slower.
std::string process(std::string_view role, int rank, const std::vector<std::string_view>& names, int turns) {
  format::Identity identity{format::kMagic, format::kVersion, 0, rank, 0, 100 + rank, 1'000'000, 1'000'000, 0};
  role.copy(identity.role.data(), identity.role.size());
  std::string named = record(Kind::name_chunk, 0, 1, 1);
  const auto add_name = [&](std::uint32_t id, std::uint64_t flags, std::string_view name, std::string_view unit) {
    named += record(Kind::name, id, flags, (unit.size() << 32) | name.size());
    const std::string both = text("{}{}", name, unit);
    for (std::string_view left = both; !left.empty();) {
      const auto [first, second] = take<std::array<std::uint64_t, 2>>(left);
      named += record(Kind::text, id, first, second);
    }
  };
  constexpr std::uint32_t kRole = 99;
  add_name(kRole, format::kRoleFlag, role == "runner" ? "model" : "service", "");
  std::string events = record(Kind::event_chunk, 0, 2, 1) + record(Kind::thread, kRole, 0, 7);
  std::uint64_t time = 0;
  for (std::uint32_t id = 1; id <= names.size(); ++id) {
    const std::string_view name = names[id - 1];
    const unsigned flags = name == "request wait"     ? FANFOLD_TRACE_MATCHED
                           : name.starts_with("wait") ? FANFOLD_TRACE_WAITING
                                                      : 0;
    add_name(id, flags, name, id % 2 == 0 ? "" : "bytes");
    for (int turn = 1; turn <= turns; ++turn) {
      events += record(Kind::begin, id, time += 1000, turn);
      events += record(turn % 2 == 0 ? Kind::counter : Kind::point, id, time += 1000, turn);
      events += record(Kind::end, id, time += (turn == turns ? 900'000'000ULL : 1'000'000) * (1 + (rank * rank)), turn);
    }
  }
  events += record(Kind::begin, 1, time, 0);
  const std::array<std::int64_t, 6> gauges{
      rank == 1 ? format::kNotEnded : 0, static_cast<std::int64_t>(time / 1000), -1, 0, 2, 0};
  return joined({bytes_of(identity) + bytes_of(gauges), named, events});
}

Seeds seeds() {
  const std::vector<std::string_view> job{"kernel", "wait for ranks"};
  return {process("rank", 1, {"plan", "parallel work", "operator solve"}, 12),
          joined({process("rank", 0, job, 1), process("rank", 1, job, 1), process("rank", 2, job, 1),
                  process("rank", 3, job, 1)}),
          joined({process("root", 0, {"cycle", "runner added", "request: job", "resample", "task handed out again"}, 2),
                  process("runner", 1,
                          {"task", "request wait", "local hit", "peer hit", "send state", "wait for state"}, 1)})};
}

}  // namespace

Entry trace_files() { return {'t', run, seeds}; }

}  // namespace fanfold::fuzz
