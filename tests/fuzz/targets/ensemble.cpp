// An ensemble's checkpoint, its state files, and what its root and runners tell each other.
#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

#include "base/wire.h"
#include "jobs/ensemble/checkpoint.h"
#include "jobs/ensemble/messages.h"
#include "targets/entries.h"
#include "tasks/states/folder.h"

namespace fanfold::fuzz {
namespace {

const JobFacts kFacts{{"--members", "5"}};
constexpr std::size_t kPreambleBytes = 24;
constexpr std::size_t kStateHeaderBytes = 48;

// The pieces are the checkpoint's preamble, its body, and the estimates.
void run_checkpoint(std::string_view input) {
  std::vector<std::string_view> pieces = pieces_of(input);
  pieces.resize(3);
  empty_folder("states");
  write_file(
      "states/ensemble.checkpoint",
      WireWriter().put_raw(pieces[0]).put_text(pieces[1]).put(XXH3_64bits(pieces[1].data(), pieces[1].size())).bytes());
  write_file("states/ensemble.estimates", pieces[2]);
  jobs::Checkpoint checkpoint("states", kFacts);
  const jobs::FilterState state = checkpoint.load();
  expect(std::ranges::is_sorted(state.ancestors) && state.batching.count(state.batching.batches() - 1) > 0,
         "the ancestors rise, and the last batch has members");
  checkpoint.save(state, false);
  expect(jobs::Checkpoint("states", kFacts).load().ancestors == state.ancestors, "what was loaded can be saved");
}

Seeds seeds_of_checkpoint() {
  empty_folder("states");
  jobs::Checkpoint("states", kFacts).save({{2, 1}, {5, 2}, {1, {4, -1, 0.5, 3, -2, 0.7}}, {0, 0, 2, 3, 3}}, false);
  const std::string file = read_file("states/ensemble.checkpoint");
  WireReader reader(file, 0);
  return {joined({std::string(reader.get_raw(kPreambleBytes)), std::string(reader.get_text()),
                  read_file("states/ensemble.estimates")})};
}

// The input lacks the file's checksum.
void run_state(std::string_view input) {
  const std::string_view header = input.substr(0, kStateHeaderBytes);
  const std::string_view state = input.substr(header.size());
  std::uint64_t sum = XXH3_64bits_withSeed(header.data(), header.size(), 0);
  if (!state.empty()) sum = XXH3_64bits_withSeed(state.data(), state.size(), sum);
  write_file(tasks::state_path(".", {3, 0}), std::string(input) + bytes_of(sum));
  const net::Buffer read = tasks::read_state(".", 7, {3, 0}, [](std::size_t bytes) { return net::Buffer(bytes); });
  expect(view_of(read) == state, "a state is read whole");
  tasks::verify_states(".", 7, 3, 1);
}

Seeds seeds_of_state() {
  tasks::UnpublishedState(".", 7, {3, 0}, "sixteen bytes...", false).publish();
  const std::string file = read_file(tasks::state_path(".", {3, 0}));
  return {file.substr(0, file.size() - sizeof(std::uint64_t))};
}

void run_message(std::string_view input) {
  const char kind = take<char>(input);
  if (kind == 'b') {
    jobs::EnsembleBrief::read(jobs::EnsembleBrief::read(input).bytes());
  } else if (kind == 'r') {
    jobs::BatchResult::read(jobs::BatchResult::read(input, 1).bytes(), 1);
  } else {
    jobs::BatchOrder::read_states(input);
    jobs::BatchOrder::read(jobs::BatchOrder::read(input).bytes());
  }
}

Seeds seeds_of_messages() {
  const jobs::EnsembleBrief brief{.seed = 1, .state_folder = "s", .model = {{"m.dml", "x"}, {{"a", "1"}}, {"tree"}}};
  const jobs::BatchOrder order{{{{1, 0}, {1, 2}}}, {{1, 1}}, 2, 1, {5, 2}, {2, 1}, false, {0.5}, {0, 1}};
  const jobs::BatchResult result{{-1, 1.5, 1.25, {2}, {1, 0.5}}, {}, {{{2, 1}}, {{1, 0}}}};
  return {'b' + brief.bytes(), 'o' + order.bytes(), 'r' + result.bytes()};
}

}  // namespace

Entry checkpoint() { return {'c', run_checkpoint, seeds_of_checkpoint}; }
Entry state_file() { return {'s', run_state, seeds_of_state}; }
Entry ensemble_message() { return {'e', run_message, seeds_of_messages}; }

}  // namespace fanfold::fuzz
