#include <nlohmann/json.hpp>

#include "base/counted.h"
#include "base/error.h"
#include "base/memory.h"
#include "fanfold/table_job.h"

namespace fanfold {
namespace {

std::string text_of(const JobStatistics::OfDevice& device) {
  if (device.kind == "cpu") return "";
  const auto line = [](std::string_view name, const std::string& words) { return text("  {:<20}{}\n", name, words); };
  return line("device", text("{} ({})", device.kind, device.name)) +
         line("device rows",
              text("{} partitioned, {} sorted; batches halved {}", with_separators(device.rows_partitioned),
                   with_separators(device.rows_sorted), counted(device.batches_split, "time"))) +
         line("device memory",
              text("peak {}, in a pool of {}", size_text(device.peak_bytes), size_text(device.pool_bytes))) +
         line("device spills", text("{} to pinned host memory, {} from there to disk",
                                    size_text(device.bytes_spilled_to_host), size_text(device.bytes_spilled_to_disk))) +
         (device.exchange.empty() ? "" : line("device exchange", device.exchange));
}

nlohmann::ordered_json json_of(const JobStatistics::OfDevice& device) {
  if (device.kind == "cpu") return {{"kind", device.kind}};
  return {{"kind", device.kind},
          {"name", device.name},
          {"exchange", device.exchange},
          {"pool_bytes", device.pool_bytes},
          {"peak_bytes", device.peak_bytes},
          {"bytes_spilled_to_host", device.bytes_spilled_to_host},
          {"bytes_spilled_to_disk", device.bytes_spilled_to_disk},
          {"batches_split", device.batches_split},
          {"rows_partitioned", device.rows_partitioned},
          {"rows_sorted", device.rows_sorted}};
}

}  // namespace

double JobStatistics::seconds() const {
  double sum = 0;
  for (const auto& phase : phase_seconds) sum += phase.second;
  return sum;
}

double JobStatistics::skew() const {
  if (shuffled.rows == 0) return 1;
  return static_cast<double>(largest.rows) * static_cast<double>(partitions) / static_cast<double>(shuffled.rows);
}

std::string JobStatistics::as_text() const {
  const auto line = [](std::string_view name, Amount amount, const std::string& remark = "") {
    return text("  {:<20}{:>15} rows {:>10}{}\n", name, with_separators(amount.rows), size_text(amount.bytes), remark);
  };
  std::string lines = text("{} in {} on {}{}{}\n", counted(in.rows, "row"), counted(partitions, "partition"),
                           counted(threads, "thread"), ranks > 1 ? text(" and {} ranks", ranks) : "",
                           partitions_kept > 0 ? text("; {} kept from before", with_separators(partitions_kept)) : "");
  lines += line("in", in) + line("shuffled", shuffled);
  lines += line("spilled", spilled, runs_merged > 0 ? ", with " + counted(runs_merged, "sorted run") : "");
  lines += line("out", out);
  lines += line("largest partition", largest, text(", number {}, skew {:.2f}", largest_partition, skew()));
  lines += text("  {:<20}{:>31}, with a limit of {}\n", "peak memory", size_text(peak_memory), size_text(memory_limit));
  lines += text_of(device);
  for (std::size_t rank = 0; ranks > 1 && rank < by_rank.size(); ++rank) {
    const OfRank& own = by_rank[rank];
    lines += text("  {:<20}{:>15} rows read, {} owned; sent {}, received {}; peak {}\n", text("rank {}", rank),
                  with_separators(own.rows_read), with_separators(own.rows_owned), size_text(own.bytes_sent),
                  size_text(own.bytes_received), size_text(own.peak_memory));
  }
  for (const auto& [phase, time] : phase_seconds) lines += text("  {:<20}{:29.3f} s\n", phase, time);
  return lines;
}

std::string JobStatistics::as_json() const {
  nlohmann::ordered_json json;
  json["format_version"] = 1;
  for (const auto& [name, amount] : {std::pair{"in", in}, {"shuffled", shuffled}, {"spilled", spilled}, {"out", out}}) {
    json[text("rows_{}", name)] = amount.rows;
    json[text("bytes_{}", name)] = amount.bytes;
  }
  json["runs_merged"] = runs_merged;
  json["partitions"] = partitions;
  json["partitions_kept"] = partitions_kept;
  json["largest_partition"] = {{"number", largest_partition}, {"rows", largest.rows}, {"bytes", largest.bytes}};
  json["skew"] = skew();
  json["threads"] = threads;
  json["ranks"] = ranks;
  json["memory_limit"] = memory_limit;
  json["peak_memory"] = peak_memory;
  json["device"] = json_of(device);
  for (const OfRank& own : by_rank) {
    json["by_rank"].push_back({{"rows_read", own.rows_read},
                               {"rows_owned", own.rows_owned},
                               {"bytes_sent", own.bytes_sent},
                               {"bytes_received", own.bytes_received},
                               {"peak_memory", own.peak_memory}});
  }
  json["seconds"] = seconds();
  for (const auto& [phase, time] : phase_seconds) json["phase_seconds"][phase] = time;
  return json.dump(2) + "\n";
}

}  // namespace fanfold
