#include "pool/daemon/premises.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "pool/client/place.h"

namespace fanfold::pool {
namespace {

int stop_notice = -1;

std::string last_cause() { return std::generic_category().message(errno); }

// A child of a daemon that was just killed may hold its socket for a moment more.
bool is_served(const std::string& socket) {
  const Descriptor connection = connect_to(socket);
  if (!connection) return errno != ECONNREFUSED && errno != ENOENT;
  const std::optional<Peer> peer = peer_of(connection);
  return !peer || peer->process == 0 || kill(peer->process, 0) == 0 || errno != ESRCH;
}

void note_stop(int /*signal*/) {
  const int cause = errno;
  eventfd_write(stop_notice, 1);
  errno = cause;
}

}  // namespace

Descriptor claim_state(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail<InputError>("cannot make the state folder `{}`: {}", folder, error.message());
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0) fail<InputError>("cannot use `{}`: {}", folder, last_cause());
  if (status.st_uid != geteuid()) fail<InputError>("the state folder `{}` belongs to another user", folder);
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    fail<InputError>("others can write to the state folder `{}`; choose one that is yours alone", folder);
  }
  // Unlike flock(), this kind of lock does not pass to the tasks, which outlive the daemon.
  const std::string path = folder + "/lock";
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file) cannot_write<InputError>(path);
  struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(file.number(), F_SETLK, &lock) == 0) return file;
  if (errno != EAGAIN && errno != EACCES) fail<InputError>("cannot lock `{}`: {}", path, last_cause());
  fcntl(file.number(), F_GETLK, &lock);
  fail<InputError>("another daemon (process {}) already serves the pool in `{}`", lock.l_pid, folder);
}

Listener::Listener(std::string path, bool is_for_all) : path_(std::move(path)) {
  if (struct stat status{}; lstat(path_.c_str(), &status) == 0) {
    if (!S_ISSOCK(status.st_mode)) fail<InputError>("`{}` exists, and is not a socket", path_);
    if (is_served(path_)) fail<InputError>("something already listens at `{}`", path_);
    unlink(path_.c_str());
  }
  const mode_t usual = umask(is_for_all ? 0111 : 0177);
  socket_ = listen_at(path_);
  umask(usual);
  if (!socket_) fail<InputError>("cannot listen at `{}`: {}", path_, last_cause());
}

Listener::~Listener() { unlink(path_.c_str()); }

// Handlers, unlike blocked or ignored signals, are not inherited by what the daemon starts.
int catch_stop_signals() {
  stop_notice = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (stop_notice < 0) fail<InputError>("cannot catch signals: {}", last_cause());
  std::signal(SIGTERM, note_stop);
  std::signal(SIGINT, note_stop);
  if (std::signal(SIGHUP, note_stop) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // under nohup
  std::signal(SIGPIPE, [](int /*signal*/) {});
  return stop_notice;
}

}  // namespace fanfold::pool
