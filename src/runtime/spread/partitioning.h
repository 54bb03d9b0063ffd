#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "matrix/split/ranks.h"
#include "runtime/spread/pieces.h"
#include "runtime/spread/reach.h"
#include "runtime/task_partitioner.h"

namespace fanfold::runtime::spread {

// A data-partitioned loop runs in waves. In each, every rank takes an equal range of the blocks, and first fetches what
// those may touch of the split matrices. There are as many waves as keep that small beside a rank's shares.
class Partitioning {
 public:
  Partitioning(split::Ranks& ranks, net::Collectives& all, const Iterations& iterations, Reach reach)
      : ranks_(ranks), all_(all), iterations_(iterations), reach_(std::move(reach)) {}

  void add(const Matrix& matrix, bool is_result, const std::vector<ir::Slice>& slices);
  // Chooses the waves, with no communication. False if it is better to gather the matrices.
  bool plan();

  [[nodiscard]] std::int64_t waves() const { return waves_; }
  [[nodiscard]] Task blocks_of(std::int64_t wave, net::Rank rank) const;
  // Both are collective. The first throws if what a rank needs does not fit.
  void begin_wave(std::int64_t wave);
  void end_wave();

  // Within a wave, any thread may call these.
  [[nodiscard]] Matrix read(const Matrix& matrix, const Area& area) const;
  void write(const Matrix& matrix, const PartUpdate& update);

 private:
  struct Member {
    Pieces pieces;
    const std::vector<ir::Slice>& slices;
  };
  using AreasByRank = std::vector<std::vector<Area>>;

  // At most one for each slice. Looks at no more than `samples` of the iterations, with the first and the last.
  std::vector<Area> areas_of(const Member& member, Task blocks, std::int64_t samples);
  // Adds the bytes that each rank receives, and then those that each sends.
  void add_traffic(const Member& member, const AreasByRank& areas, std::vector<double>& traffic) const;
  double estimate_most_traffic();

  split::Ranks& ranks_;
  net::Collectives& all_;
  const Iterations& iterations_;
  Reach reach_;
  std::deque<Member> members_;
  std::int64_t waves_ = 1;
  bool is_reversed_ = false;  // the last rank takes the first blocks
};

}  // namespace fanfold::runtime::spread
