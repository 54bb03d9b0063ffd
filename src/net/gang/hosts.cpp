#include "net/gang/hosts.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "base/error.h"
#include "net/build_identity.h"
#include "net/channels.h"
#include "net/wire.h"
#include "trace/record/system.h"

namespace fanfold::net {
namespace {

constexpr int kClockReadings = 8;

std::int64_t receive_time(Transport& transport) {
  while (true) {
    const std::optional<Event> event =
        transport.receive(channels::kClocks, Deadline::clock::now() + std::chrono::hours(1));
    if (!event) continue;
    if (event->kind == Event::Kind::lost) fail<JobError>("rank {} was lost: {}", event->peer, event->cause);
    return WireReader(*event).get<std::int64_t>();
  }
}

// A clock is taken to have been read halfway through the quickest of a few round trips.
std::int64_t measure_offset(Transport& transport, Rank other, const Site& site) {
  std::int64_t quickest = std::numeric_limits<std::int64_t>::max();
  std::int64_t offset = 0;
  for (int reading = 0; reading < kClockReadings; ++reading) {
    const std::int64_t asked = site.clock();
    transport.send(other, channels::kClocks, WireWriter().put(asked).take());
    const std::int64_t theirs = receive_time(transport);
    const std::int64_t trip = site.clock() - asked;
    if (theirs < 0) malformed(other);
    if (trip < quickest) offset = asked + (trip / 2) - theirs;
    quickest = std::min(quickest, trip);
  }
  return offset;
}

// Rank 0 asks the first rank of each other host.
std::int64_t clock_offset(Collectives& all, const Site& site, const std::vector<std::string_view>& hosts) {
  const auto first_on = [&](std::string_view host) { return std::ranges::find(hosts, host) - hosts.begin(); };
  std::vector<std::int64_t> offsets(all.ranks());
  if (all.rank() == 0) {
    std::set seen{hosts[0]};
    for (Rank rank = 1; rank < all.ranks(); ++rank) {
      if (seen.insert(hosts[rank]).second) offsets[rank] = measure_offset(all.transport(), rank, site);
    }
  } else if (first_on(site.host) == all.rank()) {
    for (int reading = 0; reading < kClockReadings; ++reading) {
      receive_time(all.transport());
      all.transport().send(0, channels::kClocks, WireWriter().put(site.clock()).take());
    }
  }
  const Buffer told = all.broadcast(0, WireWriter().put_array<std::int64_t>(offsets).bytes());
  offsets = WireReader(view_of(told), 0).get_array<std::int64_t>();
  if (offsets.size() != hosts.size()) malformed(0);
  return offsets[first_on(site.host)];
}

}  // namespace

Site Site::here() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof cpus, &cpus);
  return {name.data() + trace::boot_id(), std::string(reinterpret_cast<const char*>(&cpus), sizeof cpus),
          build_identity(), [] { return trace::now(CLOCK_REALTIME); }};
}

Neighbours meet_neighbours(Collectives& all, const Site& site) {
  const std::vector<Buffer> sites =
      all.all_gather(WireWriter().put_text(site.build).put_text(site.host).put_text(site.cpus).bytes());
  Neighbours neighbours{.on_host = 0, .on_same_cpus = 0};
  std::vector<std::string_view> hosts;
  for (Rank rank = 0; rank < all.ranks(); ++rank) {
    WireReader reader(view_of(sites[rank]), rank);
    if (const std::string_view build = reader.get_text(); build != site.build && all.rank() == 0) {
      fail<InputError>("rank {} runs fanfold {}, but rank 0 runs {}", rank, build, site.build);
    }
    if (hosts.emplace_back(reader.get_text()) != site.host) continue;
    ++neighbours.on_host;
    if (rank == all.rank()) neighbours.place_on_cpus = neighbours.on_same_cpus;
    if (reader.get_text() == site.cpus) ++neighbours.on_same_cpus;
  }
  if (neighbours.on_host < all.ranks()) neighbours.clock_offset = clock_offset(all, site, hosts);
  return neighbours;
}

}  // namespace fanfold::net
