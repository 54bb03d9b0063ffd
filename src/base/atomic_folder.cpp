#include "base/atomic_folder.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <mutex>
#include <vector>

#include "base/atomic_file.h"
#include "base/error.h"

namespace fanfold {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMarker = "_SUCCESS";
constexpr std::string_view kPartPrefix = "part-";

// Holds back the signals that ask a process to end, for as long as any folder is being written.
class DeferredSignals {
 public:
  static inline std::atomic<int> waiting = 0;

  void hold() {
    const std::scoped_lock lock(mutex_);
    if (holders_++ > 0) return;
    struct sigaction note{};
    note.sa_handler = [](int signal) { waiting = signal; };
    note.sa_flags = SA_RESTART;
    for (std::size_t at = 0; at < kSignals.size(); ++at) {
      sigaction(kSignals[at], nullptr, &previous_[at]);
      if (previous_[at].sa_handler != SIG_IGN) sigaction(kSignals[at], &note, nullptr);
    }
  }

  void release() {
    const std::scoped_lock lock(mutex_);
    if (--holders_ > 0) return;
    for (std::size_t at = 0; at < kSignals.size(); ++at) sigaction(kSignals[at], &previous_[at], nullptr);
    if (const int signal = waiting.exchange(0); signal != 0) std::raise(signal);
  }

 private:
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};

  std::mutex mutex_;
  int holders_ = 0;
  std::array<struct sigaction, kSignals.size()> previous_{};
};

DeferredSignals deferred_signals;

template <class Kind>
void check(const std::error_code& error, const std::string& path) {
  if (error) fail<Kind>("cannot write `{}`: {}", path, error.message());
}

// Hidden files are nobody's output, and are left alone.
std::vector<fs::path> visible_entries(const std::string& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    if (!at->path().filename().string().starts_with('.')) entries.push_back(at->path());
  }
  check<InputError>(error, folder);
  return entries;
}

}  // namespace

void AtomicFolder::check_usable(const std::string& path, bool overwrite) {
  fs::path folder = path;
  if (!folder.has_filename()) folder = folder.parent_path();
  std::error_code ignored;
  const bool exists = fs::exists(folder, ignored);
  const fs::path written_in = exists ? folder : (folder.has_parent_path() ? folder.parent_path() : ".");
  if (access((written_in / ".").c_str(), W_OK) != 0) check<InputError>({errno, std::generic_category()}, path);
  if (!exists) return;
  const std::vector<fs::path> entries = visible_entries(path);
  for (const fs::path& entry : entries) {
    const std::string name = entry.filename();
    if (fs::is_directory(entry, ignored) || (name != kMarker && !name.starts_with(kPartPrefix))) {
      fail<InputError>("`{}` holds `{}`, which is not part of an earlier output; choose another folder", path, name);
    }
  }
  if (!entries.empty() && !overwrite) fail<InputError>("`{}` already exists; pass --overwrite to replace it", path);
}

AtomicFolder::AtomicFolder(std::string path, bool overwrite)
    : path_(std::move(path)), staging_(fs::path(path_) / text(".fanfold-{}.tmp", getpid())), overwrite_(overwrite) {
  check_usable(path_, overwrite_);
  deferred_signals.hold();
  std::error_code error;
  remove_folder_ = fs::create_directory(path_, error);
  if (!error) fs::remove_all(staging_, error);
  if (!error) fs::create_directory(staging_, error);
  if (error) tidy_up();
  check<JobError>(error, path_);
}

AtomicFolder::~AtomicFolder() { tidy_up(); }

void AtomicFolder::tidy_up() noexcept {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
  if (remove_folder_) rmdir(path_.c_str());
  deferred_signals.release();
}

std::string AtomicFolder::part_path(int part, std::string_view extension) const {
  return text("{}/{}{:05}{}", staging_, kPartPrefix, part, extension);
}

void AtomicFolder::check_not_interrupted() {
  if (DeferredSignals::waiting != 0) fail<JobError>("interrupted");
}

void AtomicFolder::publish() {
  check_not_interrupted();
  check_usable(path_, overwrite_);
  const fs::path folder = path_;
  std::error_code error;
  // The marker goes first and returns last, so a mixture of two outputs never looks finished.
  fs::remove(folder / kMarker, error);
  for (const fs::path& part : visible_entries(path_)) {
    if (!error) fs::remove(part, error);
  }
  for (const fs::path& part : visible_entries(staging_)) {
    if (!error) fs::rename(part, folder / part.filename(), error);
  }
  check<JobError>(error, path_);
  AtomicFile(folder / kMarker).publish(AtomicFile::Existing::replace);
  remove_folder_ = false;
}

}  // namespace fanfold
