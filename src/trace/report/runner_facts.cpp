#include <algorithm>

#include "base/counted.h"
#include "base/error.h"
#include "trace/report/runners.h"
#include "trace/report/wording.h"

namespace fanfold::trace {
namespace {

using Share = RunnerMetrics::Share;

template <class Describe>
std::string list_of(const std::vector<Share>& shares, const Describe& describe) {
  std::string list;
  for (const Share& share : shares) list += (list.empty() ? "" : ", ") + describe(share);
  return list;
}

std::string lengths_text(const RunnerMetrics::Lengths& lengths) {
  if (lengths.count == 0) return "none finished";
  return text("p50 {}, p99 {}, longest {}, of {}", duration_text(lengths.p50), duration_text(lengths.p99),
              duration_text(lengths.longest), with_separators(lengths.count));
}

std::string shares_text(const std::vector<Share>& shares) {
  const std::int64_t all = count_in(shares);
  if (all == 0) return "none";
  return with_separators(all) + ": " + list_of(shares, [&](const Share& share) {
           return text("{} {} ({})", with_separators(share.count), share.kind,
                       share_text(static_cast<double>(share.count) / static_cast<double>(all)));
         });
}

std::string transfers_text(std::vector<Share> transfers) {
  std::erase_if(transfers, [](const Share& share) { return share.count == 0; });
  if (transfers.empty()) return "none";
  return list_of(transfers, [](const Share& share) {
    std::string way(share.kind);
    std::ranges::replace(way, '_', ' ');
    return text("{} {} ({} bytes)", with_separators(share.count), way, amount_text(share.bytes));
  });
}

std::string requests_text(const std::vector<Share>& requests, const Metrics& metrics) {
  if (requests.empty()) return "none";
  const auto rate = [&](std::int64_t count) { return amount_text(metrics.rate(static_cast<double>(count))); };
  return rate(count_in(requests)) + " a second: " + list_of(requests, [&](const Share& share) {
           return text("{} {}", rate(share.count), share.kind);
         });
}

}  // namespace

std::vector<Fact> facts_of(const RunnerMetrics& runners, const Metrics& metrics) {
  std::vector<Fact> facts{
      {"runners", text("{} added, {} removed; {} handed out again", with_separators(runners.added),
                       with_separators(runners.removed), counted(runners.handed_out_again, "task"))},
      {"requests", requests_text(runners.requests, metrics)},
      {"request wait", lengths_text(runners.request_wait)}};
  if (!runners.is_ensemble) return facts;
  facts.push_back({"cycle length", lengths_text(runners.cycle_length)});
  if (runners.model_busy) facts.push_back({"model threads", share_text(*runners.model_busy) + " busy"});
  facts.push_back({"states needed", shares_text(runners.sources)});
  facts.push_back({"state transfers", transfers_text(runners.transfers)});
  facts.push_back({"peer requests", shares_text(runners.peer_requests)});
  return facts;
}

}  // namespace fanfold::trace
