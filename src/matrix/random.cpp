#include "matrix/random.h"

#include <cmath>

#include "matrix/context.h"

namespace fanfold {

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

// Marsaglia's polar method.
double RandomStream::normal() {
  while (true) {
    const double x = (2 * uniform()) - 1;
    const double y = (2 * uniform()) - 1;
    const double square = (x * x) + (y * y);
    if (square > 0 && square < 1) return x * std::sqrt(-2 * std::log(square) / square);
  }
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
