#include "pool/nodes/system.h"
#include "base/system_text.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <filesystem>
#include <random>

namespace fanfold::pool {

std::string content_of(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string content;
  std::array<char, 4096> piece{};
  for (ssize_t got = 0; file && (got = read(file.number(), piece.data(), piece.size())) > 0;)
    content.append(piece.data(), got);
  return content;
}

std::vector<int> numbers_in(const std::string& folder, std::string_view prefix) {
  std::vector<int> numbers;
  DIR* listing = opendir(folder.c_str());
  if (listing == nullptr) return numbers;
  while (const dirent* entry = readdir(listing)) {
    const std::string_view name = entry->d_name;
    if (!name.starts_with(prefix)) continue;
    int number = 0;
    const auto [end, error] = std::from_chars(name.begin() + prefix.size(), name.end(), number);
    if (error == std::errc() && end == name.end()) numbers.push_back(number);
  }
  closedir(listing);
  return numbers;
}

void close_all_but(std::initializer_list<int> kept) {
  constexpr long kCloseRangeCall = 436;
  const int last = std::max(STDERR_FILENO, std::max(kept));
  if (syscall(kCloseRangeCall, last + 1, ~0U, 0) != 0) {
    for (long number = std::min(sysconf(_SC_OPEN_MAX), 1L << 20); number > last; --number)
      close(static_cast<int>(number));
  }
  for (int number = STDERR_FILENO + 1; number < last; ++number) {
    if (std::ranges::count(kept, number) == 0) close(number);
  }
}

void reset_signals() {
  // The C library refuses to touch its own two, which its posix_spawn leaves ignored.
  const std::array<std::uint64_t, 4> by_default{};
  for (int number = 1; number < NSIG; ++number)
    syscall(SYS_rt_sigaction, number, by_default.data(), nullptr, sizeof(std::uint64_t));
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::string random_name() {
  static std::random_device entropy("/dev/urandom");
  return text("{:08x}{:08x}{:08x}{:08x}", entropy(), entropy(), entropy(), entropy());
}

std::string make_private_folder(const std::string& path) {
  struct stat found{};
  if ((mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) || lstat(path.c_str(), &found) != 0)
    cannot_write<InputError>(path);
  if (!S_ISDIR(found.st_mode) || found.st_uid != geteuid() || (found.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    fail<InputError>("`{}` must be a folder that only this user can change", path);
  return std::filesystem::absolute(path);
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail<JobError>("cannot make a pipe: {}", last_error());
  from = Descriptor(ends[0]);
  to = Descriptor(ends[1]);
}

Readiness::Readiness()
    : all_(epoll_create1(EPOLL_CLOEXEC)), alarm_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) {
  watch(alarm_, EPOLLIN, kAlarm);
}

void Readiness::watch(const Descriptor& one, std::uint32_t events, std::int64_t key) const {
  epoll_event wanted{events, {.u64 = static_cast<std::uint64_t>(key)}};
  if (epoll_ctl(descriptor(), EPOLL_CTL_ADD, one.number(), &wanted) != 0 &&
      (errno != EEXIST || epoll_ctl(descriptor(), EPOLL_CTL_MOD, one.number(), &wanted) != 0)) {
    fail<JobError>("cannot wait for the pool's tasks: {}", last_error());
  }
}

void Readiness::drop(const Descriptor& one) const { epoll_ctl(descriptor(), EPOLL_CTL_DEL, one.number(), nullptr); }

void Readiness::alarm_in(double seconds) const {
  constexpr std::int64_t kSecond = 1'000'000'000;
  const std::int64_t wait = std::max<std::int64_t>(1, static_cast<std::int64_t>(seconds * kSecond));
  itimerspec set{};
  timerfd_gettime(alarm_.number(), &set);
  const std::int64_t left = (set.it_value.tv_sec * kSecond) + set.it_value.tv_nsec;
  std::uint64_t due = 0;
  if (left > 0 && left <= wait) return;
  // Setting it would drop one that is due already.
  const bool is_due = read(alarm_.number(), &due, sizeof due) > 0;
  set.it_value = is_due ? timespec{0, 1} : timespec{wait / kSecond, wait % kSecond};
  timerfd_settime(alarm_.number(), 0, &set, nullptr);
}

std::vector<std::int64_t> Readiness::take() const {
  std::array<epoll_event, 256> ready{};
  const int count = epoll_wait(descriptor(), ready.data(), ready.size(), 0);
  std::vector<std::int64_t> keys;
  for (int at = 0; at < count; ++at) keys.push_back(static_cast<std::int64_t>(ready.at(at).data.u64));
  if (std::uint64_t due = 0; read(alarm_.number(), &due, sizeof due) > 0) keys.push_back(kAlarm);
  return keys;
}

}  // namespace fanfold::pool
