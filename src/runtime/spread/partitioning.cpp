#include "runtime/spread/partitioning.h"

#include <limits>

#include "base/error.h"
#include "base/memory.h"
#include "fanfold/trace.h"
#include "matrix/split/split.h"
#include "net/wire.h"

namespace fanfold::runtime::spread {
namespace {

const trace::Name kFetch("fetch pieces");

constexpr std::int64_t kSamples = 9;
// A wave's traffic is held about three times over while it is exchanged.
constexpr double kCopies = 3;
constexpr double kPartOfShare = 1.0 / 8;
constexpr double kLeastTraffic = kMiB;
// More are worth their collectives only if the matrices cannot be gathered.
constexpr std::int64_t kFewWaves = 64;

double bytes_of(const Matrix& matrix, const Area& area) {
  if (area.is_empty()) return 0;
  const auto cells = static_cast<double>(area.cells());
  if (!matrix.is_sparse()) return cells * sizeof(double);
  const double density = static_cast<double>(matrix.entries()) / static_cast<double>(matrix.size());
  return (cells * density * (sizeof(double) + sizeof(std::int32_t))) +
         (static_cast<double>(area.rows()) * sizeof(Index));
}

}  // namespace

void Partitioning::add(const Matrix& matrix, bool is_result, const std::vector<ir::Slice>& slices) {
  members_.push_back({Pieces(matrix, is_result), slices});
}

Task Partitioning::blocks_of(std::int64_t wave, net::Rank rank) const {
  const std::int64_t parts = waves_ * all_.ranks();
  const std::int64_t blocks = iterations_.blocks();
  const auto start = [&](std::int64_t part) { return static_cast<std::int64_t>(__int128_t{blocks} * part / parts); };
  const std::int64_t part = (wave * all_.ranks()) + (is_reversed_ ? all_.ranks() - 1 - rank : rank);
  return {start(part), start(part + 1)};
}

bool Partitioning::plan() {
  double whole = 0;
  for (const Member& member : members_) {
    const Matrix& matrix = member.pieces.matrix();
    whole += bytes_of(matrix, {0, matrix.rows(), 0, matrix.cols()});
  }
  const auto memory = static_cast<double>(ranks_.memory());
  const double aim = std::min(memory / kCopies, std::max(kLeastTraffic, whole / all_.ranks() * kPartOfShare));

  const double forward = estimate_most_traffic();
  is_reversed_ = true;
  double least = estimate_most_traffic();
  is_reversed_ = least < forward;
  least = std::min(least, forward);
  std::int64_t best = 1;
  while (least > aim && waves_ * all_.ranks() < iterations_.blocks() && (waves_ < kFewWaves || whole > memory)) {
    waves_ *= 2;
    if (const double traffic = estimate_most_traffic(); traffic < least * 0.75) {
      least = traffic;
      best = waves_;
    }
  }
  waves_ = best;
  return least <= aim || least < whole / all_.ranks() || whole > memory;
}

double Partitioning::estimate_most_traffic() {
  double most = 0;
  AreasByRank areas(all_.ranks());
  for (std::int64_t wave = 0; wave < waves_; ++wave) {
    std::vector<double> traffic(2 * areas.size());
    for (const Member& member : members_) {
      for (net::Rank rank = 0; rank < all_.ranks(); ++rank)
        areas[rank] = areas_of(member, blocks_of(wave, rank), kSamples);
      add_traffic(member, areas, traffic);
    }
    most = std::max(most, std::ranges::max(traffic));
  }
  return most;
}

std::vector<Area> Partitioning::areas_of(const Member& member, Task blocks, std::int64_t samples) {
  const auto [first, end] = iterations_.within(blocks);
  const std::int64_t stride = ((end - first) / samples) + 1;
  std::vector<Area> hulls(member.slices.size());
  for (std::int64_t next = first; first < end && next < end + stride - 1; next += stride) {
    const std::int64_t counter = iterations_.counter(std::min(next, end - 1));
    for (std::size_t i = 0; i < hulls.size(); ++i)
      hulls[i] = hulls[i].around(reach_.of(member.slices[i], member.pieces.matrix(), counter));
  }
  std::vector<Area> areas;
  for (const Area& hull : hulls) {
    const auto near = std::ranges::find_if(
        areas, [&](const Area& area) { return area.around(hull).cells() - area.cells() <= hull.cells(); });
    if (near != areas.end()) {
      *near = near->around(hull);
    } else if (!hull.is_empty()) {
      areas.push_back(hull);
    }
  }
  return areas;
}

void Partitioning::add_traffic(const Member& member, const AreasByRank& areas, std::vector<double>& traffic) const {
  for (net::Rank from = 0; from < all_.ranks(); ++from) {
    const Area share = member.pieces.share_of(from);
    for (net::Rank to = 0; to < all_.ranks(); ++to) {
      for (const Area& area : areas[to]) {
        const double bytes = to == from ? 0 : bytes_of(member.pieces.matrix(), area.within(share));
        traffic[to] += bytes;
        traffic[all_.ranks() + from] += bytes;
      }
    }
  }
}

void Partitioning::begin_wave(std::int64_t wave) {
  const trace::Scope fetching(kFetch, wave);
  net::WireWriter own;
  for (const Member& member : members_)
    own.put_array<Area>(areas_of(member, blocks_of(wave, all_.rank()), std::numeric_limits<std::int64_t>::max()));
  const std::vector<net::Buffer> requests = all_.all_gather(own.bytes());
  std::vector<net::WireReader> readers;
  for (net::Rank rank = 0; rank < all_.ranks(); ++rank) readers.emplace_back(net::view_of(requests[rank]), rank);

  for (Member& member : members_) {
    const Matrix& matrix = member.pieces.matrix();
    const Area whole{0, matrix.rows(), 0, matrix.cols()};
    AreasByRank areas;
    for (net::WireReader& in : readers) {
      for (const Area& area : areas.emplace_back(in.get_array<Area>()))
        in.require(!area.is_empty() && whole.holds(area));
    }
    std::vector<double> traffic(2 * areas.size());
    add_traffic(member, areas, traffic);
    const auto most = static_cast<std::size_t>(std::ranges::max(std::span(traffic).first(areas.size())));
    if (most > ranks_.memory()) {
      fail<JobError>(
          "`parfor` needs {} of a split {} matrix on one rank, but a rank may gather only {}; raise --memory",
          size_text(most), matrix.shape_text(), size_text(ranks_.memory()));
    }
    member.pieces.fetch(all_, std::move(areas));
  }
}

void Partitioning::end_wave() {
  for (Member& member : members_) member.pieces.give_back(all_);
}

// Several variables may hold one matrix.
Matrix Partitioning::read(const Matrix& matrix, const Area& area) const {
  for (const Member& member : members_) {
    if (&member.pieces.matrix().share() != &matrix.share()) continue;
    if (std::optional<Matrix> part = member.pieces.read(area)) return std::move(*part);
  }
  bug("a parfor reads outside the piece that was foreseen");
}

void Partitioning::write(const Matrix& matrix, const PartUpdate& update) {
  for (Member& member : members_) {
    if (&member.pieces.matrix().share() == &matrix.share()) return member.pieces.write(update);
  }
  bug("a parfor writes to a split matrix that it has not partitioned");
}

}  // namespace fanfold::runtime::spread
