#include "trace/record/system.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

namespace fanfold::trace {

void warn(std::initializer_list<std::string_view> parts) noexcept {
  std::array<char, 1024> line;
  std::size_t size = std::string_view("fanfold trace: warning: ").copy(line.data(), line.size());
  for (const std::string_view part : parts) {
    // The recorder cannot see base/printable.h, so it lets nothing but plain ASCII reach a terminal.
    for (const char byte : part.substr(0, line.size() - 1 - size))
      line[size++] = byte >= ' ' && byte <= '~' ? byte : '?';
  }
  line[size++] = '\n';

  sigset_t fatal;
  sigset_t before;
  sigemptyset(&fatal);
  sigaddset(&fatal, SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &fatal, &before);
  if (syscall(SYS_write, STDERR_FILENO, line.data(), size) < 0 && (errno == EPIPE || errno == EFBIG)) {
    const timespec at_once{};
    sigtimedwait(&fatal, nullptr, &at_once);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

bool is_within_file_limit(std::uint64_t bytes) noexcept {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

std::string boot_id() {
  const int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::array<char, 36> id{};
  const ssize_t size = read(file, id.data(), id.size());
  close(file);
  return size > 0 ? std::string(id.data(), size) : std::string();
}

std::string_view shortened(std::string_view text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return text;
  std::size_t size = most_bytes;
  while (size > 0 && size + 3 > most_bytes && (text[size] & 0xc0) == 0x80) --size;
  return text.substr(0, size);
}

}  // namespace fanfold::trace
