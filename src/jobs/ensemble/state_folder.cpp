#include "jobs/ensemble/state_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "base/counted.h"
#include "tasks/states/folder.h"

namespace fanfold::jobs {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLock = "/ensemble.lock";
constexpr std::string_view kStatesPrefix = "ensemble.states-";

}  // namespace

std::string StateFolder::beside(const std::string& output) {
  constexpr std::size_t kLongestName = 240;
  // A folder may be spelt `out/` or `.`.
  std::error_code ignored;
  fs::path whole = fs::weakly_canonical(fs::absolute(output), ignored);
  if (!whole.has_filename()) whole = whole.parent_path();
  const std::string name = text(".{}.states", whole.filename().string().substr(0, kLongestName));
  return fs::path(output).is_absolute() ? whole.parent_path() / name
                                        : (whole.parent_path() / name).lexically_proximate(fs::current_path());
}

std::string StateFolder::temporary() { return text(".fanfold-{:08x}.states", std::random_device()()); }

StateFolder::StateFolder(std::string path, Outlives outlives, const JobFacts& facts)
    : path_(std::move(path)), outlives_(outlives), checkpoint_(path_, facts) {
  const auto refuse = [&](const std::string& why) {
    fail<InputError>("cannot keep states in `{}`: {}; name another folder with --state-dir", path_, why);
  };
  if (std::error_code error; !fs::create_directories(path_, error) && error) refuse(error.message());
  lock_ = Descriptor(open((path_ + kLock).c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!lock_) refuse(std::generic_category().message(errno));
  // Some cluster file systems have no locks at all. And its last holder may have removed it since it was opened.
  struct stat found{};
  if ((flock(lock_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
      (fstat(lock_.number(), &found) == 0 && found.st_nlink == 0)) {
    refuse("another job is using it");
  }
}

StateFolder::~StateFolder() {
  if (checkpoint_.exists()) return;
  checkpoint_.remove();
  remove_states("");
  unlink((path_ + kLock).c_str());
  // NFS keeps an open file under another name, which would keep the folder too.
  lock_ = {};
  rmdir(path_.c_str());
}

FilterState StateFolder::load() {
  FilterState kept = checkpoint_.load();
  try {
    tasks::verify_states(states(), run(), checkpoint_.cycles(), kept.batching.batches());
  } catch (const JobError& error) {
    checkpoint_.refuse(error.what());
  }
  return kept;
}

std::optional<FilterState> StateFolder::begin(bool resume) {
  std::optional<FilterState> kept;
  try {
    if ((resume || checkpoint_.is_own()) && checkpoint_.exists()) kept = load();
  } catch (const InputError&) {
    if (resume) throw;
  }
  if (!kept) checkpoint_.start_afresh();
  remove_states(fs::path(states()).filename());
  if (std::error_code error; !fs::create_directory(states(), error) && error)
    cannot_write<InputError>(states(), error.value());
  return kept;
}

std::string StateFolder::states() const {
  return fs::absolute(text("{}/{}{:016x}", path_, kStatesPrefix, checkpoint_.run()));
}

void StateFolder::save(const FilterState& state) {
  const bool syncs = outlives_ == Outlives::power_cut;
  if (outlives_ != Outlives::nothing) checkpoint_.save(state, syncs);
  tasks::remove_states_before(states(), state.estimates.cycles(), syncs);
}

// Each is renamed first, so that a runner which has outlived its root can add nothing to it.
void StateFolder::remove_states(const std::string& except) const noexcept {
  std::vector<fs::path> folders;
  std::error_code error;
  for (fs::directory_iterator at(path_, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    const std::string name = at->path().filename();
    if (name.starts_with(kStatesPrefix) && name != except) folders.push_back(at->path());
  }
  for (const fs::path& folder : folders) {
    const fs::path closed = folder.native() + "-closed";
    fs::rename(folder, closed, error);
    fs::remove_all(error ? folder : closed, error);
  }
}

std::string StateFolder::resume_hint() const {
  if (checkpoint_.cycles() == 0) return "";
  return text("{} {} kept in `{}`; pass --resume to go on", counted(checkpoint_.cycles(), "finished cycle"),
              checkpoint_.cycles() == 1 ? "is" : "are", path_);
}

}  // namespace fanfold::jobs
