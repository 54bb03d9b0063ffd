#include "runtime/spread/history.h"

#include <algorithm>

#include "base/error.h"

namespace fanfold::runtime::spread {
namespace {

// A brief loop is timed again after about this much work, and sooner at first.
constexpr Clock::duration kWorkBetweenTimings = std::chrono::milliseconds(100);
constexpr std::int64_t kGrowth = 8;

std::string heading_of(const ParallelLoop& loop) { return text("parfor at {}", position_of(loop.source->site.span)); }

}  // namespace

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
    lines += '\n';
  }
  return lines;
}

}  // namespace fanfold::runtime::spread
