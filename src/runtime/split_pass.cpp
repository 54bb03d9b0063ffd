#include "runtime/split_pass.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "matrix/split/own_rows.h"
#include "matrix/split/split.h"
#include "matrix/split/transpose.h"

namespace fanfold::runtime {
namespace {

using fusion::Feed;
using fusion::KernelStep;
using fusion::Sink;

// Calls `visit(input, matrix, by_rows)` for each use of a matrix: row by row along with the pass, or as a whole.
template <class Visit>
void for_each_use(const fusion::Step& step, Value* const* slots, Visit visit) {
  const auto& pass = std::get<KernelStep>(step.does);
  const auto use = [&](int input, bool by_rows) {
    if (input < 0 || !slots[step.inputs[input]]->is(Kind::matrix)) return;
    const Matrix& matrix = slots[step.inputs[input]]->matrix();
    visit(input, matrix, by_rows && matrix.rows() > 1);  // one row is broadcast
  };
  use(pass.driver, true);
  for (const Feed& feed : pass.feeds) {
    use(feed.input, feed.does != Feed::Does::whole);
    use(feed.right, false);
  }
  for (const Sink& sink : pass.sinks) use(sink.other, sink.does != Sink::Does::times);
}

// By input, whether a rank needs only its own rows. Empty if the pass has to run whole.
std::optional<std::vector<bool>> inputs_by_rows(const split::Ranks& ranks, const fusion::Step& step,
                                                Value* const* slots, const Index* symbols) {
  const auto& pass = std::get<KernelStep>(step.does);
  const Index rows = pass.rows.value(symbols);
  if (!ranks.splits(rows, widest_rows(step, slots, symbols))) return std::nullopt;
  std::vector<bool> by_rows(step.inputs.size());
  std::vector<bool> whole(step.inputs.size());
  bool is_needed_both_ways = false;
  for_each_use(step, slots, [&](int input, const Matrix& /*matrix*/, bool is_by_rows) {
    (is_by_rows ? by_rows : whole)[input] = true;
    is_needed_both_ways |= by_rows[input] && whole[input];
  });
  return is_needed_both_ways ? std::nullopt : std::optional(by_rows);
}

}  // namespace

Index widest_rows(const fusion::Step& step, Value* const* slots, const Index* symbols) {
  const auto& pass = std::get<KernelStep>(step.does);
  Index widest = pass.cols.value(symbols);
  for_each_use(step, slots, [&](int /*input*/, const Matrix& matrix, bool by_rows) {
    if (by_rows) widest = std::max(widest, matrix.cols());
  });
  for (std::size_t i = 0; i < pass.sinks.size(); ++i) {
    if (has_row_for_each(pass.sinks[i])) widest = std::max(widest, pass.shapes[i].cols.value(symbols));
  }
  return widest;
}

void launch_on_ranks(split::Ranks& ranks, KernelLauncher& launcher, const fusion::Step& step,
                     fusion::KernelFunction function, Value* const* slots, const Index* symbols) {
  const auto& pass = std::get<KernelStep>(step.does);
  for (const fusion::Slot input : step.inputs) split::settle(*slots[input]);
  const std::optional<std::vector<bool>> by_rows = inputs_by_rows(ranks, step, slots, symbols);

  const fusion::Slot last = std::max(std::ranges::max(step.inputs), std::ranges::max(step.outputs));
  std::vector<Value*> own_slots(slots, slots + last + 1);
  std::vector<Value> inputs(step.inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Value& input = *slots[step.inputs[i]];
    inputs[i] = by_rows && (*by_rows)[i] ? split::local_rows(ranks, input.matrix())
                                         : split::gathered(input, step.description.front());
    own_slots[step.inputs[i]] = &inputs[i];
  }

  const Index rows = pass.rows.value(symbols);
  if (by_rows) {
    const split::OwnRows own(ranks, rows);
    launcher.launch(step, function, own_slots.data(), symbols, ranks.own_rows(rows).count());
  } else {
    launcher.launch(step, function, own_slots.data(), symbols);
  }
  for (std::size_t i = 0; i < step.outputs.size(); ++i) {
    Value& output = *slots[step.outputs[i]];
    if (by_rows && has_row_for_each(pass.sinks[i])) {
      output = split::from_local_rows(ranks, rows, std::move(output.matrix()));
    } else {
      split::split_if_large(ranks, output);
    }
  }
}

}  // namespace fanfold::runtime
