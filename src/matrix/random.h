#pragma once

#include <cstdint>
#include <span>

namespace fanfold {

// Random numbers that depend on nothing but a key and a counter, so any thread can produce any cell's.
class RandomStream {
 public:
  RandomStream(std::uint64_t key, std::uint64_t counter) : state_(scramble(key + (counter * kStride))) {}

  // The key of the `number`th draw under a seed.
  static std::uint64_t key_for(std::uint64_t seed, std::uint64_t number) {
    return RandomStream(scramble(seed + kStride), number).bits();
  }

  // In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
  // From 0 to limit - 1, each equally likely. Needs a limit above 0.
  std::int64_t below(std::int64_t limit);
  double normal();
  // What normal() would give for each stream, but sooner.
  static void normals(std::span<RandomStream> streams, double* out);
  // Needs a finite mean above 0.
  double poisson(double mean);

 private:
  // The constants are SplitMix64's.
  static constexpr std::uint64_t kStride = 0x9E3779B97F4A7C15;
  static std::uint64_t scramble(std::uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27U)) * 0x94D049BB133111EB;
    return x ^ (x >> 31U);
  }
  std::uint64_t bits() { return scramble(state_ += kStride); }

  std::uint64_t state_;
};

struct Context;

// The key of one call of a random operator. A seed of -1 takes the next of the job's own keys.
std::uint64_t key_of_draw(std::int64_t seed, Context& context);

}  // namespace fanfold
