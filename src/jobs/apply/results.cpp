#include "jobs/apply/results.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/error.h"
#include "jobs/common/saved_work.h"
#include "table/keys/hash.h"

namespace fanfold::jobs {
namespace {

// The first byte of what is saved for a partition.
constexpr std::string_view kRecords = "R";
constexpr std::string_view kTally = "T";
constexpr std::string_view kRowCounts = "C";

constexpr std::int64_t kLabelsOfRank = std::int64_t{1} << 40;

char* put_size(char* out, std::size_t size) {
  const auto stored = static_cast<shuffle::RecordLayout::Size>(size);
  std::memcpy(out, &stored, sizeof stored);
  return out + sizeof stored;
}

shuffle::RecordCheck check_of(const ResultRouting& routing, const table::KeyCodec& keys, std::size_t outputs) {
  return [&routing, &keys, outputs](shuffle::Record record) {
    const std::string_view key = routing.layout.key(record);
    return (routing.is_by_row() ? is_count(ResultRouting::row_of(record))
                                : key.size() >= routing.position_bytes && keys.is_whole(key)) &&
           ResultDecoder::is_whole(routing.layout.tail(record), outputs);
  };
}

bool are_whole(std::string_view records, const shuffle::ShufflePlan& plan) {
  for (shuffle::Record next = records.begin(); next != records.end();) {
    const shuffle::Record record = std::exchange(next, plan.layout.next_within(next, records.end()));
    if (next == nullptr || !plan.is_whole(record)) return false;
  }
  return true;
}

Tally saved_tally(std::string_view bytes, std::size_t outputs) {
  if (bytes.starts_with(kTally)) return {outputs, bytes.substr(1)};
  Tally tally(outputs);
  require_of_saved_work(bytes.starts_with(kRowCounts) && bytes.size() == 1 + sizeof tally.rows);
  std::memcpy(static_cast<void*>(&tally.rows), &bytes[1], sizeof tally.rows);
  return tally;
}

}  // namespace

ResultRouting ResultRouting::by_key(std::size_t key_width, std::uint32_t parts) {
  return {{.head_bytes = sizeof(std::int64_t), .key_width = key_width, .tail_width = table::kVariableWidth}, parts};
}

ResultRouting ResultRouting::by_key_and_position(std::size_t key_width, std::uint32_t parts) {
  constexpr std::size_t kPositionBytes = sizeof(std::uint64_t);
  ResultRouting routing = by_key(key_width == table::kVariableWidth ? key_width : key_width + kPositionBytes, parts);
  routing.position_bytes = kPositionBytes;
  return routing;
}

ResultRouting ResultRouting::by_row(std::vector<std::int64_t> first_rows) {
  const auto parts = static_cast<std::uint32_t>(first_rows.size());
  ResultRouting routing{{.key_width = sizeof(std::int64_t), .tail_width = table::kVariableWidth}, parts};
  constexpr std::uint64_t kMostStretches = 4096;
  routing.stretch_bits = std::bit_width(static_cast<std::uint64_t>(first_rows.back()) / kMostStretches);
  for (std::int64_t row = 0; row <= first_rows.back(); row += std::int64_t{1} << routing.stretch_bits) {
    routing.first_parts.push_back(std::ranges::upper_bound(first_rows, row) - first_rows.begin() - 1);
  }
  routing.first_rows = std::move(first_rows);
  return routing;
}

std::uint32_t ResultRouting::part_of_row(std::int64_t row) const {
  const std::size_t stretch = static_cast<std::uint64_t>(row) >> stretch_bits;
  std::uint32_t part = first_parts[std::min(stretch, first_parts.size() - 1)];
  while (part + 1 < parts && first_rows[part + 1] <= row) ++part;
  return part;
}

std::uint32_t ResultRouting::part_of(shuffle::Record record) const {
  if (parts == 1) return 0;
  if (is_by_row()) return part_of_row(row_of(record));
  const std::string_view key = layout.key(record);
  return table::partition_of(table::hash_key(key.data(), key.size() - position_bytes), parts);
}

void Totals::count(std::uint32_t input_partition, const Tally& tally) {
  const std::scoped_lock lock(mutex_);
  tally_.merge(tally);
  input_partitions_[input_partition] += tally.counts.input;
}

void Totals::combine(net::Collectives& all) {
  net::WireWriter own;
  own.put(tally_.counts).put(tally_.rows).put_array<OutputExtent>(tally_.extents);
  const std::vector<net::Buffer> told =
      all.all_gather(own.put_text(tally_.first_failed_key).put_text(tally_.first_error).bytes());
  for (net::Rank from = 0; from < all.ranks(); ++from) {
    if (from == all.rank()) continue;
    net::WireReader reader(net::view_of(told[from]), from);
    Tally other(0);
    other.counts = reader.get<Tally::Counts>();
    other.rows = reader.get<Tally::RowCounts>();
    other.extents = reader.get_array<OutputExtent>();
    other.first_failed_key = reader.get_text();
    other.first_error = reader.get_text();
    reader.require(other.extents.size() == tally_.extents.size() && other.is_plausible() && tally_.is_plausible());
    tally_.merge(other);
  }
}

Results::Results(net::Transport& transport, RankDestination& destination, const ResultRouting& routing,
                 const table::KeyCodec& keys, Totals& totals, const Budget& budget)
    : destination_(destination),
      routing_(routing),
      keys_(keys),
      totals_(totals),
      next_label_(transport.rank() * kLabelsOfRank),
      shuffler_(transport, {.layout = routing.layout,
                            .is_whole = check_of(routing, keys, totals.tally().extents.size()),
                            .partitions = routing.parts,
                            .all_to_first_rank = destination.all_to_first_rank(),
                            .memory = budget.memory,
                            .spill_folder = budget.spill_folder,
                            .ranks_in_process = budget.ranks_in_process,
                            .channel = net::channels::kResults}) {}

std::int64_t Results::keep_finished() {
  const std::size_t outputs = totals_.tally().extents.size();
  destination_.replay([&](std::uint32_t partition, std::string_view bytes) {
    require_of_saved_work(!bytes.empty() && partition < totals_.input_partitions().size());
    if (bytes.starts_with(kRecords)) {
      require_of_saved_work(are_whole(bytes.substr(1), shuffler_.plan()));
      return insert(bytes.substr(1));
    }
    const Tally tally = saved_tally(bytes, outputs);
    require_of_saved_work(tally.is_plausible() && totals_.tally().is_plausible() &&
                          (tally.counts.failures == 0 || keys_.is_whole(tally.first_failed_key)));
    totals_.count(partition, tally);
  });
  return static_cast<std::int64_t>(totals_.tally().counts.input.rows);
}

void Results::add(std::uint32_t input_partition, std::string_view records) {
  destination_.save(input_partition, std::array{kRecords, records});
  insert(records);
}

void Results::insert(std::string_view records) {
  std::vector<shuffle::Record> starts;
  starts.reserve(records.size() / routing_.layout.least_bytes());
  for (shuffle::Record record = records.begin(); record < records.end(); record = routing_.layout.next(record)) {
    starts.push_back(record);
  }
  std::vector<std::uint32_t> parts(starts.size());
  std::ranges::transform(starts, parts.begin(), [&](shuffle::Record record) { return routing_.part_of(record); });
  // No two results have one key, so the order of chunks is of no account.
  const std::int64_t label = next_label_++;
  shuffler_.insert({label, label + 1}, parts, starts);
}

void Results::finish_partition(std::uint32_t input_partition, const Tally& tally, bool is_final) {
  totals_.count(input_partition, tally);
  if (!is_final) return;
  if (tally.rows != Tally::RowCounts{}) {
    const std::string_view counts(reinterpret_cast<const char*>(&tally.rows), sizeof tally.rows);
    destination_.save(input_partition, std::array{kRowCounts, counts});
  }
  const std::string bytes = tally.as_bytes();
  destination_.save(input_partition, std::array{kTally, std::string_view(bytes)});
  destination_.mark_finished(input_partition);
}

char* ResultBuffer::add_record(std::string_view head, std::string_view key, std::size_t tail_bytes) {
  const std::size_t key_prefix = shuffle::RecordLayout::prefix_bytes(results_.routing().layout.key_width);
  char* out = make_room(head.size() + key_prefix + key.size() + sizeof(shuffle::RecordLayout::Size) + tail_bytes);
  out = std::ranges::copy(head, out).out;
  if (key_prefix > 0) out = put_size(out, key.size());
  return put_size(std::ranges::copy(key, out).out, tail_bytes);
}

void ResultBuffer::add_failed_group(std::string_view key, std::int64_t rows, std::string_view error) {
  if (results_.routing().position_bytes > 0) return add_long_row(key, 0, 0, Failure{error});
  add_group(key, rows, Failure{error});
}

void ResultBuffer::flush() {
  if (!records_.empty()) results_.add(input_partition_, {records_.data(), records_.size()});
  records_.clear();
}

}  // namespace fanfold::jobs
