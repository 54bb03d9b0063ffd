#include "runtime/spread/history.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace fanfold::runtime::spread {
namespace {

// A brief loop is timed again after about this much work, and sooner at first.
constexpr Clock::duration kWorkBetweenTimings = std::chrono::milliseconds(100);
constexpr std::int64_t kGrowth = 8;

std::string heading_of(const ParallelLoop& loop) { return text("parfor at {}", position_of(loop.source->site.span)); }

// A number may count the turns of an inner loop.
double size_of(const Value& value) {
  if (value.is(Kind::matrix)) return static_cast<double>(value.matrix().size());
  if (value.is(Kind::list)) return static_cast<double>(value.list().entries.size());
  return value.is_number() && std::fabs(value.number()) < 0x1p40 ? std::floor(std::fabs(value.number())) : 0;
}

}  // namespace

History& history_of(const ParallelLoop& loop, int ranks) {
  if (!loop.history) {
    loop.history = std::make_shared<History>(*loop.source);
    loop.history->iterations_by_rank.resize(ranks);
  }
  return *loop.history;
}

Clock::duration price_of_spreading(std::int64_t bytes) {
  constexpr auto kPriceOfLoop = std::chrono::microseconds(400);
  constexpr auto kPriceOfByte = std::chrono::nanoseconds(1);
  return kPriceOfLoop + (kPriceOfByte * bytes);
}

// Files must be used once, and the clock would tell each rank something else.
bool History::is_better_unspread(const ParallelLoop& loop, const Value* frame, std::int64_t iterations) {
  if (loop.sees_outside) return false;
  sizes.assign(1, static_cast<double>(iterations));
  for (const Register slot : loop.captured) sizes.push_back(size_of(frame[slot]));
  return iterations == 1 || brevity.expects_brief(sizes);
}

void History::add(const std::map<int, std::int64_t>& iterations) {
  for (const auto& [rank, count] : iterations) {
    if (rank >= std::ssize(iterations_by_rank)) iterations_by_rank.resize(rank + 1);
    iterations_by_rank[rank] += count;
  }
}

bool Brevity::expects_brief(const std::vector<double>& sizes) {
  const auto is_similar = [](double size, double largest) { return size <= 2 * largest; };
  if (runs_left_ == 0 || !std::ranges::equal(sizes, largest_, is_similar)) return false;
  --runs_left_;
  return true;
}

void Brevity::note(const std::vector<double>& sizes, Clock::duration work, Clock::duration price) {
  if (work >= price) {
    largest_.clear();
    runs_left_ = 0;
    runs_granted_ /= kGrowth;
    return;
  }
  largest_.resize(sizes.size());
  std::ranges::transform(sizes, largest_, largest_.begin(), std::ranges::max);
  runs_granted_ = std::min(kGrowth * (runs_granted_ + 1), 1 + (kWorkBetweenTimings / (work + Clock::duration(1))));
  runs_left_ = runs_granted_;
}

std::string forms_text(const Bytecode& bytecode) {
  std::string lines;
  for (const ParallelLoop& loop : bytecode.parallel_loops) {
    if (!loop.history) continue;
    for (const std::string& form : loop.history->forms) lines += text("{}: {}\n", heading_of(loop), form);
    if (loop.history->iterations_on_all > 0) lines += text("{}: run by every rank while brief\n", heading_of(loop));
  }
  return lines;
}

std::string iterations_text(const Bytecode& bytecode) {
  std::string lines;
  for (const ParallelLoop& loop : bytecode.parallel_loops) {
    if (!loop.history) continue;
    lines += heading_of(loop) + ": iterations by rank:";
    for (const std::int64_t count : loop.history->iterations_by_rank) lines += text(" {}", count);
    if (loop.history->iterations_on_all > 0) lines += text(", and {} on every rank", loop.history->iterations_on_all);
    if (loop.history->iterations_recalled > 0) lines += text(", and {} resumed", loop.history->iterations_recalled);
    lines += '\n';
  }
  return lines;
}

}  // namespace fanfold::runtime::spread
