#include <nlohmann/json.hpp>

#include "base/counted.h"
#include "base/error.h"
#include "base/memory.h"
#include "fanfold/table_job.h"

namespace fanfold {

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
