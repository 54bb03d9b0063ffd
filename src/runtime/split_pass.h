#pragma once

#include "matrix/split/ranks.h"
#include "runtime/kernel_launcher.h"

namespace fanfold::runtime {

// Whether the output has a row for each row of the pass, rather than summing them up.
inline bool has_row_for_each(const fusion::Sink& sink) {
  using enum fusion::Sink::Does;
  return sink.does == rows || sink.does == entries || sink.does == row_totals || sink.does == times;
}

// The most columns of anything that has a row for each row of the pass.
Index widest_rows(const fusion::Step& step, Value* const* slots, const Index* symbols);

// KernelLauncher::launch on several ranks, each of which takes its own rows of a large pass. Collective.
void launch_on_ranks(split::Ranks& ranks, KernelLauncher& launcher, const fusion::Step& step,
                     fusion::KernelFunction function, Value* const* slots, const Index* symbols);

}  // namespace fanfold::runtime
