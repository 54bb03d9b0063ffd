#include "jobs/run/resume_record.h"

#include <algorithm>
#include <filesystem>

#include "base/wire.h"
#include "table/write/checksum.h"

namespace fanfold::jobs {
namespace {

// Each entry is a partition of the journal, for which a heading that starts with this is saved, and then its content.
enum class Entry : std::uint8_t { seed, file, task };

[[noreturn]] void refuse_damaged(const std::string& path) {
  fail<InputError>("cannot resume: `{}` is damaged, or is no record of fanfold's; remove it to start again", path);
}

}  // namespace

ResumeRecord::ResumeRecord(const std::string& path, JobFacts facts, std::uint64_t seed)
    : facts_(std::move(facts)), seed_(seed), journal_(path, path) {
  std::error_code absent;
  const std::filesystem::file_status status = std::filesystem::symlink_status(path, absent);
  if (!exists(status)) return;
  const table::Journal::History history = is_regular_file(status) ? journal_.open() : table::Journal::History();
  if (history.facts.empty()) {
    if (is_regular_file(status) && std::filesystem::is_empty(path, absent)) return;
    refuse_damaged(path);
  }
  if (history.facts != facts_) {
    const auto [now, then] = std::ranges::mismatch(facts_, history.facts);
    fail<InputError>("cannot resume: {} has changed; remove `{}` to start again",
                     now != facts_.end() ? now->name : then->name, path);
  }
  for (const auto& [number, entry] : history.finished) {
    entries_ = number + 1;
    if (entry.saved.size() != 2) continue;
    const std::string heading = journal_.read(entry.saved[0]);
    try {
      take_entry(heading, entry.saved[1]);
    } catch (const JobError&) {
      refuse_damaged(path);
    }
  }
  // start() would write over the entries.
  if (is_new_ && !kept_.empty()) refuse_damaged(path);
}

void ResumeRecord::take_entry(std::string_view heading, table::Journal::Stretch content) {
  WireReader in(heading, 0);
  const auto kind = in.get<Entry>();
  if (kind == Entry::seed) {
    seed_ = in.get<std::uint64_t>();
    is_new_ = false;
  } else if (kind == Entry::file) {
    files_.emplace(in.get_rest());
  } else {
    in.require(kind == Entry::task);
    const auto loop = in.get<std::uint64_t>();
    const auto task = in.get<runtime::Task>();
    kept_[loop][task.begin] = {task.end, content};
  }
}

void ResumeRecord::start() {
  if (!is_new_) return journal_.start_attempt();
  journal_.create(facts_);
  append(WireWriter().put(Entry::seed).put(seed_).bytes(), {});
}

void ResumeRecord::append(std::string_view heading, std::span<const std::string_view> content) const {
  journal_.save(entries_, {{heading}});
  journal_.save(entries_, content);
  journal_.mark_finished(entries_++, {});
}

runtime::spread::Supply::Stretches ResumeRecord::begin_loop(std::span<const std::string_view> description,
                                                            std::int64_t blocks) {
  kept_.erase(loop_);
  table::Checksum digest;
  for (const std::string_view piece : description) digest.add(piece);
  loop_ = digest.value();
  runtime::spread::Supply::Stretches tasks;
  std::int64_t end = 0;
  for (const auto& [begin, kept] : kept_[loop_]) {
    if (begin >= end && kept.end > begin && kept.end <= blocks) tasks[begin] = end = kept.end;
  }
  return tasks;
}

std::string ResumeRecord::recall(std::int64_t first_block) {
  return journal_.read(kept_.at(loop_).at(first_block).result);
}

void ResumeRecord::keep(runtime::Task task, std::span<const std::string_view> pieces) {
  append(WireWriter().put(Entry::task).put(loop_).put(task).bytes(), pieces);
}

void ResumeRecord::will_publish(const std::string& path) const {
  if (files_.insert(path).second) append(WireWriter().put(Entry::file).put_raw(path).bytes(), {});
}

}  // namespace fanfold::jobs
