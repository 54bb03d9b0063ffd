#include "tasks/states/folder_writer.h"

#include <algorithm>
#include <optional>

#include "base/memory.h"
#include "base/wire.h"
#include "tasks/states/events.h"
#include "tasks/states/folder.h"

namespace fanfold::tasks {
namespace {

// A task is not done until its state is written, so a long queue would only make tasks look stuck.
constexpr std::size_t kMostBytesUnderWay = 256 * kMiB;
constexpr std::size_t kMostWaiting = 256;
// Small files are all written before the first is synced, so that one commit of the journal serves them all.
constexpr std::size_t kMostGroupFiles = 32;
constexpr std::size_t kMostGroupBytes = 4 * kMiB;

}  // namespace

FolderWriter::FolderWriter(const StateStore::Options& options)
    : folder_(options.folder),
      job_(options.job),
      syncs_(options.syncs),
      most_bytes_(std::min(options.cache_bytes / 2, kMostBytesUnderWay)) {}

void FolderWriter::write(StateId id, StateStore::State state, WhenWritten when_written) {
  std::unique_lock lock(mutex_);
  const auto has_room = [&] {
    return waiting_.size() < kMostWaiting && (bytes_under_way_ == 0 || bytes_under_way_ + state->size() <= most_bytes_);
  };
  if (!has_room()) {
    const trace::Scope region(state_events::kWaitForFolder);
    written_.wait(lock, has_room);
  }
  const trace::Scope region(state_events::kTalkToService);
  bytes_under_way_ += state->size();
  waiting_.push_back({id, std::move(state), std::move(when_written)});
  lock.unlock();
  thread_.post([this] { write_group(); });
}

std::vector<FolderWriter::Copy> FolderWriter::take_group() {
  const std::scoped_lock lock(mutex_);
  std::vector<Copy> group;
  for (std::size_t bytes = 0; !waiting_.empty() && group.size() < kMostGroupFiles && bytes < kMostGroupBytes;) {
    bytes += waiting_.front().state->size();
    group.push_back(std::move(waiting_.front()));
    waiting_.pop_front();
  }
  return group;
}

void FolderWriter::write_group() {
  std::vector<Copy> group = take_group();
  std::vector<std::optional<UnpublishedState>> files(group.size());
  std::size_t bytes = 0;
  const auto attempt = [&](std::size_t index, FunctionRef<void(const Copy&)> step) {
    try {
      if (!group[index].failure) step(group[index]);
    } catch (const std::exception&) {
      group[index].failure = std::current_exception();
      files[index].reset();
    }
  };
  for (std::size_t index = 0; index < group.size(); ++index) {
    bytes += group[index].state->size();
    // The last state's region includes the wait for the disk.
    const trace::Scope region(state_events::kCopyToFolder, static_cast<std::int64_t>(group[index].state->size()));
    attempt(index,
            [&](const Copy& copy) { files[index].emplace(folder_, job_, copy.id, view_of(*copy.state), syncs_); });
    if (index + 1 < group.size()) continue;
    for (std::size_t file = 0; file < files.size(); ++file) attempt(file, [&](const Copy&) { files[file]->publish(); });
  }
  {
    const std::scoped_lock lock(mutex_);
    bytes_under_way_ -= bytes;
  }
  written_.notify_all();
  for (Copy& copy : group) {
    copy.state.reset();
    copy.when_written(copy.failure);
  }
}

}  // namespace fanfold::tasks
