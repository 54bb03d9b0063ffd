#include "jobs/ensemble/checkpoint.h"

#include <fcntl.h>
#include <unistd.h>

#include <bit>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <random>

#include "base/restart.h"
#include "base/wire.h"
#include "table/write/resume_record.h"

namespace fanfold::jobs {
namespace {

constexpr std::string_view kMagic = "fanfold ensemble";
constexpr std::uint64_t kVersion = 1;
constexpr std::string_view kCurrent = "checkpoint";
constexpr std::string_view kSpare = "checkpoint.spare";
constexpr std::string_view kEstimates = "estimates";
constexpr std::string_view kDamaged = "its checkpoint is damaged";
constexpr mode_t kNewFileMode = 0666;
constexpr std::size_t kWordBits = 64;

std::uint64_t checksum_of(std::string_view bytes) {
  table::Checksum checksum;
  checksum.add(bytes);
  return checksum.value();
}

std::uint64_t any_run() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>()(entropy);
}

std::string content_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string_view bytes_of(std::span<const double> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

// Ancestors never fall, so two bits a member hold them: child i sets bit i + its ancestor.
std::vector<std::uint64_t> packed(std::span<const std::int32_t> ancestors) {
  std::vector<std::uint64_t> words((2 * ancestors.size() / kWordBits) + 1);
  std::uint64_t word = 0;
  std::size_t previous = 0;
  for (std::size_t child = 0; child < ancestors.size(); ++child) {
    const std::size_t bit = child + ancestors[child];
    const std::size_t place = bit / kWordBits;
    words[place] = word = (std::exchange(previous, place) == place ? word : 0) | (1ULL << (bit % kWordBits));
  }
  return words;
}

std::vector<std::int32_t> unpacked(std::span<const std::uint64_t> words) {
  std::vector<std::int32_t> ancestors;
  for (std::size_t at = 0; at < words.size(); ++at) {
    for (std::uint64_t word = words[at]; word != 0; word &= word - 1)
      ancestors.push_back(static_cast<std::int32_t>((at * kWordBits) + std::countr_zero(word) - ancestors.size()));
  }
  return ancestors;
}

Descriptor open_at(const std::string& path, std::uint64_t offset) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, kNewFileMode));
  if (!file || lseek(file.number(), static_cast<off_t>(offset), SEEK_SET) < 0) cannot_write<JobError>(path);
  mark_as_own(file.number());
  return file;
}

}  // namespace

Checkpoint::Checkpoint(std::string folder, const JobFacts& facts) : folder_(std::move(folder)), run_(any_run()) {
  // The final newline keeps a digest out of messages.
  constexpr std::size_t kLongestKept = 60;
  for (const auto& [name, value] : facts)
    facts_.push_back({name, value.size() <= kLongestKept ? value : text("{:016x}\n", checksum_of(value))});
}

void Checkpoint::start_afresh() {
  remove();
  run_ = any_run();
  cycles_ = 0;
  estimates_checksum_.reset();
}

bool Checkpoint::is_own() const { return may_be_from_earlier_run(path_of(kCurrent)); }

std::string Checkpoint::path_of(std::string_view name) const { return text("{}/ensemble.{}", folder_, name); }

bool Checkpoint::exists() const { return access(path_of(kCurrent).c_str(), F_OK) == 0; }

void Checkpoint::refuse(std::string_view why) const {
  fail<InputError>("cannot resume from `{}`: {}; leave out --resume to start again", folder_, why);
}

FilterState Checkpoint::load() try {
  const std::string content = content_of(path_of(kCurrent));
  WireReader file(content, 0);
  file.require(file.get_raw(kMagic.size()) == kMagic);
  if (file.get<std::uint64_t>() > kVersion) refuse("a newer version of fanfold wrote its checkpoint");
  const std::string_view body = file.get_text();
  file.require(file.get<std::uint64_t>() == checksum_of(body));

  WireReader reader(body, 0);
  JobFacts facts;
  for (auto left = reader.get<std::uint64_t>(); left > 0; --left)
    facts.push_back({std::string(reader.get_text()), std::string(reader.get_text())});
  if (const std::string change = table::first_change(facts, facts_); !change.empty()) refuse(change);

  run_ = reader.get<std::uint64_t>();
  FilterState state{reader.get<StateShape>(), reader.get<Batching>(), {.means = reader.get<std::int64_t>()}};
  load_estimates(state.estimates, reader.get<std::int64_t>());
  reader.require(reader.get<std::uint64_t>() == estimates_checksum_.value());
  state.ancestors = unpacked(reader.get_array<std::uint64_t>());
  const Batching& batching = state.batching;
  reader.require(state.shape.is_valid() && batching.size >= 1 && batching.size <= batching.members &&
                 std::ssize(state.ancestors) == batching.members && state.ancestors.back() < batching.members);
  cycles_ = state.estimates.cycles();
  return state;
} catch (const JobError&) {
  refuse(kDamaged);
}

// The file may go on beyond them, with rows that a kill kept out of the checkpoint.
void Checkpoint::load_estimates(Estimates& estimates, std::int64_t cycles) {
  const std::string content = content_of(path_of(kEstimates));
  const auto values = static_cast<std::int64_t>(content.size() / sizeof(double));
  if (estimates.means < 0 || estimates.means > values || cycles < 1 || cycles > values / estimates.width())
    refuse(kDamaged);
  estimates.cells.resize(cycles * estimates.width());
  std::memcpy(estimates.cells.data(), content.data(), estimates.cells.size() * sizeof(double));
  estimates_checksum_.add(bytes_of(estimates.cells));
}

void Checkpoint::append_estimates(const Estimates& estimates, bool syncs) {
  const std::size_t saved = cycles_ * estimates.width();
  if (!estimates_) estimates_ = open_at(path_of(kEstimates), saved * sizeof(double));
  const std::string_view added = bytes_of(std::span(estimates.cells).subspan(saved));
  if (!estimates_.write(added) || (syncs && !estimates_.sync())) cannot_write<JobError>(path_of(kEstimates));
  estimates_checksum_.add(added);
}

void Checkpoint::save(const FilterState& state, bool syncs) {
  append_estimates(state.estimates, syncs);
  WireWriter body;
  body.put<std::uint64_t>(facts_.size());
  for (const auto& [name, value] : facts_) body.put_text(name).put_text(value);
  body.put(run_).put(state.shape).put(state.batching).put(state.estimates.means).put(state.estimates.cycles());
  body.put(estimates_checksum_.value()).put_array<std::uint64_t>(packed(state.ancestors));
  WireWriter whole;
  whole.put_raw(kMagic).put(kVersion).put_text(body.bytes()).put(checksum_of(body.bytes()));
  replace(whole.bytes(), syncs);
  cycles_ = state.estimates.cycles();
}

// Two files take turns, since ext4 sends a file to the disk at once if it was truncated or replaces another.
void Checkpoint::replace(std::string_view content, bool syncs) const {
  const std::string spare = path_of(kSpare);
  const std::string current = path_of(kCurrent);
  Descriptor file = open_at(spare, 0);
  if (!file.write(content) || (syncs && !file.sync()) || !file.close()) cannot_write<JobError>(spare);
  if (renameat2(AT_FDCWD, spare.c_str(), AT_FDCWD, current.c_str(), RENAME_EXCHANGE) != 0 &&
      std::rename(spare.c_str(), current.c_str()) != 0) {
    cannot_write<JobError>(current);
  }
  // The older states are removed next, so after a power cut the older checkpoint must not come back.
  if (syncs && !Descriptor(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).sync())
    cannot_write<JobError>(current);
}

void Checkpoint::remove() noexcept {
  estimates_ = {};
  for (const std::string_view name : {kCurrent, kSpare, kEstimates}) unlink(path_of(name).c_str());
}

}  // namespace fanfold::jobs
