// Fills the blank page with the three blocks that page/data.js reads: the metrics, the lanes and the lanes' items.
#include "trace/report/page.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "trace/report/metrics_json.h"
#include "trace/report/page/blank.h"
#include "trace/report/page/lanes.h"

namespace fanfold::trace {
namespace {

using Json = nlohmann::json;

// Exact for any two times in order, even those of a damaged file.
std::uint64_t between(Nanoseconds from, Nanoseconds to) {
  return to < from ? 0 : static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
}

// Times on the page count from here, because JavaScript's numbers are too coarse for nanoseconds since a distant zero.
Nanoseconds origin_of(const Trace& trace) {
  Nanoseconds origin = trace.processes.empty() ? 0 : std::numeric_limits<Nanoseconds>::max();
  for (const Process& process : trace.processes) {
    origin = std::min(origin, process.began);
    for (const Thread& thread : process.threads) {
      if (!thread.events.empty()) origin = std::min(origin, thread.events.front().time);
    }
  }
  return origin;
}

class Items {
 public:
  explicit Items(Nanoseconds origin) : origin_(origin) {}

  void add(const Row& row) {
    add_number(row.size());
    Nanoseconds previous = origin_;
    for (const Region& region : row) {
      add_number(between(std::exchange(previous, region.start), region.start));
      add_number(between(region.start, region.end));
      add_number((std::uint64_t{region.name} * 4) + (region.is_cut ? 2 : 0) + (region.is_open() ? 1 : 0));
      add_signed(region.parameter_open);
      add_signed(region.parameter_close);
    }
  }

  [[nodiscard]] const std::string& digits() const { return digits_; }

 private:
  // Five bits a character, the lowest first, and a sixth if more follow. None of '?' to '~' means anything to HTML.
  void add_number(std::uint64_t number) {
    for (; number >= 32; number /= 32) digits_ += static_cast<char>('?' + 32 + (number % 32));
    digits_ += static_cast<char>('?' + number);
  }

  void add_signed(std::int64_t number) {
    const std::uint64_t doubled = static_cast<std::uint64_t>(number) * 2;
    add_number(number < 0 ? ~doubled : doubled);
  }

  Nanoseconds origin_;
  std::string digits_;
};

Json describe(const Lane& lane, const Process& process, Items& items) {
  constexpr std::array kKinds = {"thread", "matched", "counter"};
  Json facts = {{"kind", kKinds.at(static_cast<std::size_t>(lane.kind))},
                {"depth", lane.rows.size()},
                {"isCrowded", lane.is_crowded}};
  if (lane.kind == Lane::Kind::thread) {
    facts["role"] = process.threads[lane.subject].role;
    facts["id"] = std::to_string(process.threads[lane.subject].id);
  } else {
    facts["name"] = lane.subject;
  }
  for (const Row& row : lane.rows) items.add(row);
  items.add(lane.points);
  items.add(lane.gaps);
  return facts;
}

Json layout_of(const Analysis& analysis, Nanoseconds origin, Items& items) {
  const Trace& trace = analysis.trace;
  Json layout = {{"origin", std::to_string(origin)}, {"names", Json::array()}, {"processes", Json::array()}};
  for (const EventName& name : trace.names) {
    layout["names"].push_back({{"text", name.text}, {"unit", name.unit}, {"isWaiting", name.is_waiting}});
  }
  for (std::size_t i = 0; i < trace.processes.size(); ++i) {
    const Process& process = trace.processes[i];
    Json lanes = Json::array();
    for (const Lane& lane : lanes_of(trace, process, analysis.regions[i]))
      lanes.push_back(describe(lane, process, items));
    layout["processes"].push_back({{"label", label_of(process)},
                                   {"from", between(origin, process.began)},
                                   {"to", between(origin, process.last_seen)},
                                   {"lanes", std::move(lanes)}});
  }
  return layout;
}

// Without a '<', no text can end the element or open a comment in it. In JSON there is one only inside a string.
void append_block(std::string_view id, std::string_view content, std::string& page) {
  page.append(R"(<script type="text/plain" id=")").append(id).append(R"(">)");
  for (std::size_t found = 0; (found = content.find('<')) != std::string_view::npos; content.remove_prefix(found + 1)) {
    page.append(content.substr(0, found)).append("\\u003c");
  }
  page.append(content).append("</script>\n");
}

}  // namespace

std::string page_of(const Analysis& analysis) {
  constexpr std::string_view kMarker = "<!-- the trace -->\n";
  const std::string_view blank = blank_page();
  const std::size_t place = blank.find(kMarker);
  const Nanoseconds origin = origin_of(analysis.trace);
  Items items(origin);

  std::string page(blank.substr(0, place));
  append_block("metrics", json_of(analysis), page);
  append_block("layout", layout_of(analysis, origin, items).dump(), page);
  append_block("items", items.digits(), page);
  page += blank.substr(place + kMarker.size());
  return page;
}

}  // namespace fanfold::trace
