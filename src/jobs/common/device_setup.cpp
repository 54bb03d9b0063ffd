#include "jobs/common/device_setup.h"

#include <algorithm>

#include "base/error.h"
#include "base/memory.h"
#include "jobs/common/agreement.h"
#include "net/wire.h"
#include "shuffle/offload/provider.h"

namespace fanfold {

int count_gpus(std::string_view device) {
  shuffle::Provider::check_name(device);
  return device == "cpu" ? 0 : shuffle::Provider(device).gpus();
}

namespace jobs {

std::unique_ptr<shuffle::Device> open_device(const TableJobOptions& options, net::Collectives& all) {
  shuffle::Provider::check_name(options.device);
  const std::uint64_t memory = options.device_memory;
  if (options.device == "cpu") {
    if (memory == 0 && options.device_spill_limit == 0) return nullptr;
    fail<InputError>("{} needs --device cuda", memory != 0 ? "--device-memory" : "--device-spill-limit");
  }
  if (memory != 0 && memory < shuffle::Device::kLeastMemory) {
    fail<InputError>("--device-memory {} is too little to work in; give it a unit, as in 8GiB", size_text(memory));
  }
  if (memory != 0 && options.device_spill_limit > memory) {
    fail<InputError>("--device-spill-limit {} is more than the whole pool, --device-memory {}",
                     size_text(options.device_spill_limit), size_text(memory));
  }
  return std::make_unique<shuffle::Device>(shuffle::Device::Options{options.device, memory, options.device_spill_limit},
                                           all);
}

JobStatistics::OfDevice device_statistics(shuffle::Device& device, const std::string& kind, net::Collectives& all) {
  JobStatistics::OfDevice statistics{.kind = kind};
  std::vector<std::string> names;
  for (const net::Buffer& name : all.all_gather(device.gpu().runtime().name())) {
    if (std::ranges::count(names, net::view_of(name)) > 0) continue;
    statistics.name += names.empty() ? "" : ", ";
    statistics.name += names.emplace_back(net::view_of(name));
  }

  const shuffle::Device::Counts& counts = device.counts();
  const auto sum = [&](std::uint64_t own) { return sum_of(all, static_cast<std::int64_t>(own)); };
  statistics.pool_bytes = sum(device.memory());
  statistics.peak_bytes = sum(device.gpu().pool().peak());
  statistics.bytes_spilled_to_host = sum(counts.bytes_spilled_to_host);
  statistics.bytes_spilled_to_disk = sum(counts.bytes_spilled_to_disk);
  statistics.batches_split = sum(counts.batches_split);
  statistics.rows_partitioned = sum(counts.rows_partitioned);
  statistics.rows_sorted = sum(counts.rows_sorted);
  const std::int64_t direct = sum(counts.bytes_sent_directly);
  const std::int64_t staged = sum(counts.bytes_through_host);
  if (direct > 0) {
    statistics.exchange = "device to device";
    if (staged > 0) statistics.exchange += text(", but {} through pinned host memory", size_text(staged));
  } else if (all.ranks() > 1) {
    statistics.exchange = "pinned host memory";
  }
  return statistics;
}

}  // namespace jobs
}  // namespace fanfold
