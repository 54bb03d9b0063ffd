#include "runtime/spread/spread_loop.h"

#include <future>
#include <numeric>

#include "base/parallel.h"
#include "fanfold/trace.h"
#include "matrix/split/split.h"
#include "net/channels.h"
#include "runtime/script_ranks.h"
#include "runtime/spread/error_wire.h"
#include "runtime/spread/loop_source.h"
#include "runtime/spread/runner.h"
#include "runtime/spread/value_wire.h"

namespace fanfold::runtime::spread {
namespace {

const trace::Name kSpread("spread parfor", 0, "iterations");

// As evenly as the ranks' threads and blocks allow.
std::vector<std::int64_t> workers_by_rank(const std::vector<Index>& threads, const std::vector<Task>& ranges,
                                          std::int64_t most) {
  const bool is_shared = ranges.size() == 1;
  std::int64_t left = most > 0 ? most : std::numeric_limits<std::int64_t>::max();
  if (is_shared) left = std::min(left, ranges[0].end - ranges[0].begin);
  std::vector<std::int64_t> workers(threads.size());
  for (std::int64_t round = 0; round < std::ranges::max(threads); ++round) {
    for (std::size_t rank = 0; rank < threads.size(); ++rank) {
      const Task range = ranges[is_shared ? 0 : rank];
      const bool is_needed = !is_shared && round == 0;  // no other rank has its pieces
      if (round >= std::min(threads[rank], range.end - range.begin) || (left <= 0 && !is_needed)) continue;
      ++workers[rank];
      --left;
    }
  }
  return workers;
}

}  // namespace

SpreadLoop::SpreadLoop(Team& team)
    : team_(team),
      loop_(*team.loop_),
      context_(team.owner_.context()),
      ranks_(*context_.ranks),
      all_(*collectives_of(context_)),
      history_(history_of(loop_, all_.ranks())),
      frame_(team.owner_.frame()) {}

SpreadLoop::~SpreadLoop() {
  context_.ranks = &ranks_;
  team_.runner_ = nullptr;
  team_.partitioning_ = nullptr;
}

bool SpreadLoop::is_root() const { return all_.rank() == kRoot; }

void SpreadLoop::run() {
  SplitInputs inputs(loop_, frame_, team_.iterations_, context_);
  // What iterations have the job's own context do, such as writing files, one rank does alone.
  context_.ranks = nullptr;
  team_.open();
  inputs.restore();
  team_.partitioning_ = inputs.partitioning();
  if (inputs.partitioning() == nullptr && history_.is_better_unspread(loop_, frame_, team_.iterations_.count)) {
    history_.iterations_on_all += team_.iterations_.count;
    team_.run_here();
  } else {
    history_.forms.insert((inputs.partitioning() != nullptr ? "data-partitioned" : "spread over the ranks") +
                          inputs.decisions());
    spread(inputs.partitioning());
  }
  for (const auto* slots : {&loop_.results, &loop_.kept}) {
    for (const Register slot : *slots) split::split_if_large(ranks_, frame_[slot]);
  }
}

void SpreadLoop::spread(Partitioning* partitioning) {
  trace::Scope spreading(kSpread);
  spreading.close_with(team_.iterations_.count);
  // It also keeps iterations from writing a file that a slower rank has yet to read.
  threads_ = ranks_.all_gather(thread_count());
  // Those that no iteration assigns keep their values, which may be split.
  std::vector<Value> before;
  for (const Register slot : loop_.kept) before.push_back(std::exchange(frame_[slot], {}));

  // A dense result has its place on every rank already. The others may change their kind, shape or storage.
  std::vector<Register> in_place;
  std::vector<Register> by_value = loop_.kept;
  for (const Register slot : loop_.results)
    (frame_[slot].is(Kind::matrix) && !frame_[slot].matrix().is_sparse() ? in_place : by_value).push_back(slot);

  if (partitioning == nullptr) end_round(run_round({{0, team_.iterations_.blocks()}}), true);
  for (std::int64_t wave = 0; partitioning != nullptr && wave < partitioning->waves(); ++wave) {
    std::vector<Task> ranges;
    for (net::Rank rank = 0; rank < all_.ranks(); ++rank) ranges.push_back(partitioning->blocks_of(wave, rank));
    partitioning->begin_wave(wave);
    end_round(run_round(ranges), wave + 1 == partitioning->waves());
    partitioning->end_wave();
  }
  team_.variables_.close();
  for (const Register slot : in_place) share_cells(frame_[slot].matrix());
  if (!by_value.empty()) share_values(by_value);

  for (std::size_t i = 0; i < before.size(); ++i) {
    if (frame_[loop_.kept[i]].is(Kind::none)) frame_[loop_.kept[i]] = std::move(before[i]);
  }
  if (partitioning != nullptr) return;
  const std::int64_t threads =
      workers_by_rank({std::ranges::min(threads_)}, {{0, team_.iterations_.blocks()}}, loop_.plan->workers)[0];
  history_.brevity.note(history_.sizes, busy_ / threads, price_of_spreading(shared_bytes_ * all_.ranks()));
}

SpreadLoop::Tally SpreadLoop::run_round(const std::vector<Task>& ranges) {
  const std::vector<std::int64_t> workers = workers_by_rank(threads_, ranges, loop_.plan->workers);
  if (!is_root()) {
    work(workers[all_.rank()]);
    return {};
  }
  std::vector<Supply> supplies;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const std::int64_t takers =
        std::max<std::int64_t>(ranges.size() == 1 ? std::reduce(workers.begin(), workers.end()) : workers[i], 1);
    supplies.emplace_back(team_.tasks_for(ranges[i], takers), ranges[i], takers);
  }
  std::future<Tally> serving = std::async(std::launch::async, [&] { return serve(std::move(supplies), workers); });
  work(workers[kRoot]);
  return serving.get();
}

SpreadLoop::Tally SpreadLoop::serve(std::vector<Supply> supplies, std::span<const std::int64_t> workers) {
  LoopServer server(all_.transport());
  LoopSource source(server,
                    {loop_, team_.iterations_, team_.sequencer_, team_.variables_, context_, std::move(supplies)});
  source.reserve(workers);
  server.serve(source);
  server.close(std::ranges::count_if(workers, [](std::int64_t count) { return count > 0; }));
  history_.add(source.tally().iterations);
  return {source.tally().busy.count(), source.tally().has_drawn ? 1 : 0};
}

void SpreadLoop::work(std::int64_t workers) {
  if (workers == 0) {
    // The root dismisses every rank, and the next round must not find that message.
    while (!all_.transport().receive(net::channels::kTaskReplies, Clock::now() + std::chrono::hours(1))) {
    }
    return;
  }
  const int slots = static_cast<int>(workers);
  Runner(all_.transport(), workers, team_)
      .work({.pollers = {PollerOptions::Policy::fixed, slots, slots, slots}, .in_pool = true});
  team_.stop_serving();
}

void SpreadLoop::end_round(Tally own, bool is_last) {
  std::exception_ptr error;
  try {
    if (is_last || team_.sequencer_.has_failed()) error = team_.sequencer_.reset();
    if (is_last && !error && is_root()) team_.variables_.commit();
  } catch (...) {
    error = std::current_exception();
  }
  net::WireWriter report;
  put_error(report.put(own), error);
  const net::Buffer told = all_.broadcast(kRoot, report.bytes());
  net::WireReader in(net::view_of(told), kRoot);
  const auto tally = in.get<Tally>();
  busy_ += Clock::duration(tally.busy);
  if (tally.has_drawn != 0) team_.has_drawn_ = true;
  if (!is_root()) error = get_error(in);
  if (error) std::rethrow_exception(error);
}

// A partitioned result is complete where it is.
void SpreadLoop::share_cells(Matrix& result) {
  if (result.is_split()) return;
  const std::span<char> cells = split::room_of(result.mutable_data(), result.size());
  std::vector<std::string_view> outgoing(all_.ranks());
  std::vector<std::span<char>> incoming(all_.ranks());
  if (is_root()) {
    std::fill(outgoing.begin() + 1, outgoing.end(), std::string_view(cells.data(), cells.size()));
  } else {
    incoming[kRoot] = cells;
  }
  ranks_.exchange(outgoing, incoming);
  shared_bytes_ += std::ssize(cells);
}

// The root takes its own back too, so that sparse matrices share their patterns alike on all ranks.
void SpreadLoop::share_values(const std::vector<Register>& slots) {
  net::WireWriter out;
  for (const Register slot : slots) {
    if (is_root()) put_value(out, frame_[slot]);
    frame_[slot].reset();
  }
  const net::Buffer values = all_.broadcast(kRoot, net::view_of(out.take()));
  shared_bytes_ += std::ssize(values);
  net::WireReader in(net::view_of(values), kRoot);
  for (const Register slot : slots) frame_[slot] = get_value(in);
}

}  // namespace fanfold::runtime::spread
