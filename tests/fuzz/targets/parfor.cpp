// The values, errors and journals of a parfor's tasks, as they come from runners or from the record of `run --resume`.
#include <filesystem>

#include "jobs/run/resume_record.h"
#include "matrix/sparse/csr.h"
#include "runtime/failure.h"
#include "runtime/spread/collector.h"
#include "runtime/spread/error_wire.h"
#include "runtime/spread/value_wire.h"
#include "targets/entries.h"
#include "targets/journal_pieces.h"
#include "targets/peers.h"

namespace fanfold::fuzz {
namespace {

namespace spread = runtime::spread;
using runtime::Deed;
using runtime::Task;

std::string encoded(const Value& value) {
  WireWriter out;
  spread::put_value(out, value);
  return std::string(out.bytes());
}

Value decoded(std::string_view bytes) {
  net::WireReader in(bytes, 1);
  return spread::get_value(in);
}

void run_value(std::string_view input) {
  const std::string again = encoded(decoded(input));
  expect(encoded(decoded(again)) == again, "a value arrives as it was sent");
}

Seeds seeds_of_values() {
  const Value dense = Matrix::filled(2, 2, 1.5);
  const Value sparse = Matrix::of(2, 2, sparse::compress(dense.matrix()));
  const Value inner(List{{Value(true), Value("text"), dense}, {"a", "b", "c"}});
  return {encoded(sparse), encoded(Value(List{{inner, dense, inner, Value(std::int64_t{1}), Value(0.5), Value()}}))};
}

void show(const std::exception_ptr& error) try {
  try {
    if (error) std::rethrow_exception(error);
  } catch (const runtime::Interruption& interruption) {
    runtime::report(interruption);
  }
} catch (const runtime::NestedFailure& nested) {
  show(nested.error);
} catch (const std::bad_alloc&) {
  return;  // as a runner may report
}

void run_error(std::string_view input) {
  net::WireReader in(input, 1);
  const std::exception_ptr error = spread::get_error(in);
  WireWriter again;
  spread::put_error(again, error);
  try {
    run_with_relayed_errors(input, [&] { show(error); });
  } catch (const Error& shown) {
    if (dynamic_cast<const InternalError*>(&shown) != nullptr) throw;
  }
}

Seeds seeds_of_errors() {
  const auto file = std::make_shared<SourceFile>("main.dml", "x = f(1)\nstop('é')\n");
  ir::Site site{{file, 4, 8}};
  site.inlined_from = std::make_shared<ir::Site::Call>("f", site);
  site.span = {file, 9, 13};
  const auto nested = std::make_exception_ptr(runtime::NestedFailure(std::make_exception_ptr(InputError("bad"))));
  Seeds seeds;
  for (const std::exception_ptr& cause : {std::make_exception_ptr(JobError("stopped")), nested}) {
    WireWriter out;
    spread::put_error(out, std::make_exception_ptr(runtime::Interruption{cause, &site, {{"g", site}}}));
    seeds.emplace_back(out.bytes());
  }
  return seeds;
}

// The root of a loop with a result of each kind.
class Root {
 public:
  enum Slot : runtime::Register { in_place, in_order, list, sum, kept };

  Root() { variables_.open(loop_, frame_.data(), nullptr, 8); }

  void take(Task task, std::string_view pages, std::optional<spread::Collector::Sender> sender) {
    // A task could use any file.
    if (pages.find("read") != std::string_view::npos || pages.find("write") != std::string_view::npos) return;
    net::WireReader in(pages, 1);
    if (sender) {
      collector_.add(task, in, sender);
    } else {
      collector_.add_recalled(task, in);
    }
    collector_.catch_up();
  }

  void finish() {
    show(sequencer_.reset());
    variables_.commit();
  }

 private:
  using Merge = ir::Parfor::Result::Merge;

  ir::Parfor plan_{.results = {{{}, Merge::in_place}, {{}, Merge::in_order}, {{}, Merge::in_place}, {{}, Merge::sum}}};
  runtime::ParallelLoop loop_{.plan = &plan_, .results = {in_place, in_order, list, sum}, .kept = {kept}};
  std::vector<Value> frame_{Matrix::filled(3, 2, 0), Matrix::filled(2, 3, 0), Value(List{{Value(1.0), Value(2.0)}}),
                            Matrix::filled(2, 2, 0), Value()};
  Context context_{.print = [](std::string_view /*line*/) {}};
  runtime::SharedVariables variables_{context_};
  runtime::Sequencer sequencer_{variables_};
  spread::Collector collector_{sequencer_, variables_, context_, [](auto&&... /*receipt*/) {}};
};

std::string pages_of_task() {
  WireWriter parts;
  spread::put_deed(parts, {Deed::Is::update, Root::in_place, {1, 2, 0, 2, Matrix::filled(2, 2, 1)}});
  spread::put_deed(parts, {Deed::Is::update, Root::list, {1, 1, 0, 1, Value(List{{Value("entry")}})}});
  WireWriter last;
  spread::put_error(last, nullptr);
  last.put(spread::DeedCount{});
  spread::put_deed(last, {Deed::Is::line, 0, {.value = Value("printed")}});
  spread::put_deed(last, {Deed::Is::update, Root::in_order, {0, 1, 1, 2, Value(3.0), true}});
  spread::put_deed(last, {Deed::Is::partial_sum, Root::sum, {.value = Matrix::filled(2, 2, 2)}});
  spread::put_deed(last, {Deed::Is::latest, Root::kept, {.value = Value(true)}});
  WireWriter pages;
  return std::string(
      put_page(put_page(pages, spread::Page::parts, parts.bytes()), spread::Page::last, last.bytes()).bytes());
}

// Each piece is a task's number and some of its pages.
void run_journal(std::string_view input) {
  run_with_relayed_errors(input, [&] {
    Root root;
    for (std::string_view piece : pieces_of(input)) {
      const std::int64_t block = take<std::uint8_t>(piece) % 4;
      root.take({block, block + 1}, piece, spread::Collector::Sender{1, 1});
    }
    root.finish();
  });
}

Seeds seeds_of_journals() { return {joined({'\1' + pages_of_task(), '\0' + pages_of_task()})}; }

const JobFacts kFacts{{"--seed", "1"}};
constexpr Task kAllBlocks{0, 8};

void run_record_of_run(std::string_view input) {
  write_file("run.resume", journal_of(pieces_of(input)));
  jobs::ResumeRecord record("run.resume", kFacts, 1);
  record.start();
  const spread::Supply::Stretches kept = record.begin_loop({{"loop"}}, kAllBlocks.end);
  spread::Supply supply({ir::Parfor::Tasks::naive, 1, kAllBlocks, 1}, kAllBlocks, 1, kept);
  run_with_relayed_errors(input, [&] {
    Root root;
    std::int64_t turn = 0;
    while (turn < kAllBlocks.end) {
      const bool is_kept = kept.contains(turn);
      expect(is_kept || !supply.is_empty(), "each block is kept or still to run");
      const Task task = is_kept ? Task{turn, kept.at(turn)} : supply.take();
      expect(task.begin == turn && task.end > turn && task.end <= kAllBlocks.end, "the tasks follow one another");
      root.take(task, is_kept ? record.recall(turn) : pages_of_task(), std::nullopt);
      turn = task.end;
    }
    root.finish();
  });
}

Seeds seeds_of_run() {
  std::filesystem::remove("run.resume");
  jobs::ResumeRecord record("run.resume", kFacts, 1);
  record.start();
  record.will_publish("out.csv");
  record.begin_loop({{"loop"}}, kAllBlocks.end);
  record.keep({0, 2}, {{pages_of_task()}});
  record.keep({3, 6}, {{pages_of_task()}});
  return {pieces_of_journal(read_file("run.resume"))};
}

}  // namespace

Entry value_message() { return {'v', run_value, seeds_of_values}; }
Entry error_message() { return {'f', run_error, seeds_of_errors}; }
Entry parfor_journal() { return {'j', run_journal, seeds_of_journals}; }
Entry run_record() { return {'r', run_record_of_run, seeds_of_run}; }

}  // namespace fanfold::fuzz
