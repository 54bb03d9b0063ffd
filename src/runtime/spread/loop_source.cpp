#include "runtime/spread/loop_source.h"

#include <algorithm>

#include "base/error.h"

namespace fanfold::runtime::spread {

LoopSource::LoopSource(LoopServer& server, Setup setup)
    : server_(server),
      setup_(std::move(setup)),
      collector_(setup_.sequencer, setup_.variables, setup_.context,
                 [this](Collector::Sender sender, std::int64_t bytes, std::string_view answer) {
                   server_.acknowledge(sender.runner, sender.task, bytes, answer);
                 }) {}

// Round by round, so that the first tasks, which may be the largest, go to different ranks.
void LoopSource::reserve(std::span<const std::int64_t> workers) {
  for (std::int64_t worker = 0; worker < std::ranges::max(workers); ++worker) {
    for (net::Rank rank = 0; rank < std::ssize(workers); ++rank) {
      if (worker < workers[rank] && has_more(supply_of(rank))) open_task(rank).meant_for = rank;
    }
  }
}

// After a failure, a rank with a supply of its own may still have earlier tasks, whose errors would come first.
bool LoopSource::has_more(const Supply& supply) const {
  return !supply.is_empty() && setup_.sequencer.is_wanted(supply.rest());
}

LoopSource::Open& LoopSource::open_task(net::Rank runner) {
  const Task task = supply_of(runner).take();
  Open& open = open_[task.begin] = {task, server_.new_id(), is_partitioned() ? runner : kNobody};
  first_blocks_[open.id] = task.begin;
  waiting_.insert(task.begin);
  return open;
}

std::optional<tasks::Task> LoopSource::next_for(net::Rank runner) {
  const std::int64_t most = server_.is_gang() ? 0 : setup_.loop.plan->workers;
  if (held_[runner] >= server_.slots_of(runner) || (most > 0 && std::ssize(open_) - std::ssize(waiting_) >= most))
    return std::nullopt;
  for (const std::int64_t first_block : waiting_) {
    Open& open = open_.at(first_block);
    if (open.meant_for != kNobody && open.meant_for != runner) continue;
    // Before its turn it would only yield again, as would all later ones.
    const bool is_early = open.has_yielded && first_block != open_.begin()->first;
    if (is_early || !setup_.sequencer.is_wanted(open.task)) return std::nullopt;
    return lend(open, runner);
  }
  const Supply& supply = supply_of(runner);
  const bool is_full = collector_.waiting_bytes() > Sequencer::kMostWaitingBytes;
  if (!has_more(supply) || (is_full && supply.rest().begin > setup_.sequencer.turn())) return std::nullopt;
  return lend(open_task(runner), runner);
}

tasks::Task LoopSource::lend(Open& open, net::Rank runner) {
  if (told_.insert(runner).second) {
    if (!server_.is_gang())
      server_.tell(runner, net::WireWriter().put(ToRunner::loop).put(setup_.number), setup_.values);
    if (bounds_ != Bounds()) server_.tell(runner, net::WireWriter().put(ToRunner::bounds).put(bounds_));
  }
  waiting_.erase(open.task.begin);
  open.holder = runner;
  ++held_[runner];
  return {open.id, std::string(net::WireWriter().put(Order{setup_.number, open.task}).bytes())};
}

void LoopSource::release(Open& open) {
  if (open.holder != kNobody) --held_[std::exchange(open.holder, kNobody)];
}

void LoopSource::wait_again(Open& open) {
  release(open);
  waiting_.insert(open.task.begin);
  if (!server_.is_gang()) retried_.insert(open.task.begin);
}

void LoopSource::take_back(tasks::TaskId id) {
  wait_again(open_.at(first_blocks_.at(id)));
  catch_up();
}

void LoopSource::forget(net::Rank runner) {
  told_.erase(runner);
  for (auto& [first_block, open] : open_) {
    open.withheld_parts.erase(runner);
    if (open.writer == runner) open.writer = kNobody;
  }
}

void LoopSource::make_writer(Open& open, net::Rank runner) {
  open.writer = runner;
  const auto withheld = open.withheld_parts.extract(runner);
  if (!withheld) return;
  net::WireReader in(withheld.mapped().bytes(), runner);
  collector_.add(open.task, in);
}

void LoopSource::finish(tasks::TaskId id, net::Rank runner, std::string_view result) {
  const std::int64_t first_block = first_blocks_.extract(id).mapped();
  Open& open = open_.at(first_block);
  if (net::WireReader(result, runner).get<Outcome>().has_yielded != 0) {
    open.has_yielded = true;
    open.pages.clear();
    open.writer = kNobody;
    open.withheld_parts.clear();
    open.id = server_.new_id();
    first_blocks_[open.id] = first_block;
    wait_again(open);
  } else {
    make_writer(open, runner);
    accept(open, runner, result);
    release(open);
    waiting_.erase(first_block);
    retried_.erase(first_block);
    open_.erase(first_block);
  }
  catch_up();
}

void LoopSource::accept(const Open& open, net::Rank runner, std::string_view result) {
  net::WireReader in(result, runner);
  const auto outcome = in.get<Outcome>();
  const auto [first, end] = setup_.iterations.within(open.task);
  tally_.iterations[runner] += end - first;
  tally_.busy += Clock::duration(outcome.busy);
  tally_.has_drawn = tally_.has_drawn || outcome.has_drawn != 0;
  supply_of(runner).note(open.task, Clock::duration(outcome.busy));
  if (collector_.add(open.task, in) || setup_.record == nullptr) return;
  const auto earlier = open.pages.find(runner);
  setup_.record->keep(open.task, {{result.substr(0, sizeof outcome),
                                   earlier != open.pages.end() ? earlier->second.bytes() : std::string_view(),
                                   result.substr(sizeof outcome)}});
}

bool LoopSource::add_page(Collector::Sender sender, net::WireReader& in) {
  const auto found = first_blocks_.find(sender.task);
  if (found == first_blocks_.end()) return false;
  Open& open = open_.at(found->second);
  if (setup_.record != nullptr) open.pages[sender.runner].put_raw(net::WireReader(in).get_rest());
  if (net::WireReader page(in); page.get<Page>() == Page::parts) {
    if (open.writer == kNobody) make_writer(open, sender.runner);
    if (open.writer != sender.runner) {
      open.withheld_parts[sender.runner].put_raw(in.get_rest());
      server_.acknowledge(sender.runner, sender.task, std::ssize(page.get_text()), {});
      return true;
    }
  }
  collector_.add(open.task, in, sender);
  catch_up();
  return true;
}

bool LoopSource::recall_next() {
  const auto kept = setup_.kept.extract(setup_.sequencer.turn());
  if (!kept) return false;
  const Task task{kept.key(), kept.mapped()};
  const std::string result = setup_.record->recall(task.begin);
  net::WireReader in(result, kRoot);
  if (in.get<Outcome>().has_drawn != 0) tally_.has_drawn = true;
  const auto [first, end] = setup_.iterations.within(task);
  tally_.iterations_recalled += end - first;
  collector_.add_recalled(task, in);
  return true;
}

void LoopSource::catch_up() {
  do {
    collector_.catch_up();
  } while (recall_next());
  tell_bounds({setup_.sequencer.failed_at(), retried_.empty() ? Sequencer::kNever : *retried_.begin()});
}

void LoopSource::stop_runners() { tell_bounds({Sequencer::kBeforeAll}); }

void LoopSource::tell_bounds(Bounds bounds) {
  if (std::exchange(bounds_, bounds) == bounds) return;
  for (const net::Rank runner : told_) server_.tell(runner, net::WireWriter().put(ToRunner::bounds).put(bounds));
}

std::size_t LoopSource::backlog() const {
  std::size_t blocks = waiting_.size();
  for (const Supply& supply : setup_.supplies) blocks += supply.rest().end - supply.rest().begin;
  return blocks;
}

bool LoopSource::is_done() const {
  return (open_.empty() || !setup_.sequencer.is_wanted(open_.begin()->second.task)) &&
         std::ranges::none_of(setup_.supplies, [&](const Supply& supply) { return has_more(supply); });
}

std::string LoopSource::describe(tasks::TaskId id) const {
  const auto [first, end] = setup_.iterations.within(open_.at(first_blocks_.at(id)).task);
  const std::int64_t from = setup_.iterations.counter(first);
  return text("{} of the `parfor` at {}",
              end - first == 1 ? text("iteration {}", from)
                               : text("iterations {} to {}", from, setup_.iterations.counter(end - 1)),
              position_of(setup_.loop.source->site.span));
}

}  // namespace fanfold::runtime::spread
