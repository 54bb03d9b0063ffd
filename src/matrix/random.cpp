#include "matrix/random.h"

#include <cmath>
#include <numeric>
#include <vector>

#include "matrix/context.h"

namespace fanfold {
namespace {

// One try of Marsaglia's polar method.
class PolarPoint {
 public:
  PolarPoint() = default;
  explicit PolarPoint(RandomStream& stream) : x_((2 * stream.uniform()) - 1) {
    const double y = (2 * stream.uniform()) - 1;
    square_ = (x_ * x_) + (y * y);
  }

  [[nodiscard]] bool is_accepted() const { return square_ > 0 && square_ < 1; }
  [[nodiscard]] double normal() const { return x_ * std::sqrt(-2 * std::log(square_) / square_); }

 private:
  double x_ = 0;
  double square_ = 0;
};

}  // namespace

// Unseeded draws count from 1, so that none repeats a draw that was given the job's seed.
std::uint64_t key_of_draw(std::int64_t seed, Context& context) {
  return seed == -1 ? RandomStream::key_for(context.random_seed, ++context.random_calls)
                    : RandomStream::key_for(seed, 0);
}

std::int64_t RandomStream::below(std::int64_t limit) {
  const auto count = static_cast<std::uint64_t>(limit);
  const std::uint64_t surplus = -count % count;  // what 2^64 holds beyond whole rounds of the numbers
  std::uint64_t drawn = bits();
  while (drawn < surplus) drawn = bits();
  return static_cast<std::int64_t>(drawn % count);
}

double RandomStream::normal() {
  while (true) {
    if (const PolarPoint point(*this); point.is_accepted()) return point.normal();
  }
}

// Rejections are gathered for the next round and not branched on, so the logarithms and roots overlap.
void RandomStream::normals(std::span<RandomStream> streams, double* out) {
  std::vector<PolarPoint> points(streams.size());
  std::vector<std::size_t> pending(streams.size());
  std::iota(pending.begin(), pending.end(), 0);
  while (!pending.empty()) {
    std::size_t rejected = 0;
    for (const std::size_t at : pending) {
      points[at] = PolarPoint(streams[at]);
      pending[rejected] = at;
      rejected += static_cast<std::size_t>(!points[at].is_accepted());
    }
    pending.resize(rejected);
  }
  for (const PolarPoint& point : points) *out++ = point.normal();
}

double RandomStream::poisson(double mean) {
  if (mean < 10) {
    // The number of uniforms whose product stays above e^-mean.
    const double limit = std::exp(-mean);
    double count = 0;
    double product = uniform();
    while (product > limit) {
      product *= uniform();
      ++count;
    }
    return count;
  }
  // Up here the test below drowns in rounding, and the two distributions can no longer be told apart.
  if (mean > 1e11) return std::round(mean + (std::sqrt(mean) * normal()));

  // Hörmann's transformed rejection with squeeze.
  const double b = 0.931 + (2.53 * std::sqrt(mean));
  const double a = -0.059 + (0.02483 * b);
  const double hat_scale = 1.1239 + (1.1328 / (b - 3.4));
  const double squeeze = 0.9277 - (3.6224 / (b - 2));
  while (true) {
    const double u = uniform() - 0.5;
    const double v = uniform();
    const double edge = 0.5 - std::fabs(u);
    const double count = std::floor((((2 * a / edge) + b) * u) + mean + 0.43);
    if (edge >= 0.07 && v <= squeeze) return count;
    if (count < 0 || (edge < 0.013 && v > edge)) continue;
    int sign = 0;
    const double log_mass = (count * std::log(mean)) - mean - lgamma_r(count + 1, &sign);
    if (std::log(v * hat_scale / ((a / (edge * edge)) + b)) <= log_mass) return count;
  }
}

}  // namespace fanfold
