#include "trace/record/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <system_error>

#include "trace/record/format.h"
#include "trace/record/system.h"

namespace fanfold::trace {
namespace {

[[noreturn]] void refuse(const std::string& folder) {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), "cannot record a trace in " + folder);
}

std::optional<std::int64_t> read_zero(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return std::nullopt;
  std::array<char, 32> line{};
  const ssize_t size = read(file, line.data(), line.size() - 1);
  close(file);
  std::int64_t zero = 0;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size() - 1, zero);
  if (size > 0 && error == std::errc() && *end == '\n' && zero >= 0) return zero;
  warn({path, " does not hold a time, and is ignored"});
  return std::nullopt;
}

// A link appears whole, and fails if another process was first.
void offer_zero(const std::string& path, std::int64_t zero) {
  const std::string line = std::to_string(zero) + "\n";
  if (!is_within_file_limit(line.size())) return;
  const std::string draft = path + "." + std::to_string(getpid()) + "." + std::to_string(now(CLOCK_REALTIME));
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return;
  const bool is_whole = write(file, line.data(), line.size()) == std::ssize(line);
  if (close(file) == 0 && is_whole) std::ignore = link(draft.c_str(), path.c_str());
  unlink(draft.c_str());
}

std::string fit_for_a_path(std::string_view role) {
  std::string plain(role.substr(0, 64));
  for (char& c : plain) {
    const bool is_plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-';
    if (!is_plain) c = '_';
  }
  return plain.empty() ? "_" : plain;
}

}  // namespace

void make_folder(const std::string& folder) {
  if (mkdir(folder.c_str(), 0777) == 0 || errno == EEXIST) return;
  const std::size_t slash = folder.find_last_of('/');
  if (errno != ENOENT || slash == 0 || slash == std::string::npos) refuse(folder);
  make_folder(folder.substr(0, slash));
  if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) refuse(folder);
}

std::int64_t shared_zero(const std::string& folder, std::int64_t proposal) {
  const std::string path = folder + "/zero";
  if (access(path.c_str(), F_OK) != 0) offer_zero(path, proposal);
  return read_zero(path).value_or(proposal);
}

NewFile create_file(const Settings& settings) {
  const std::string stem = settings.folder + "/" + fit_for_a_path(settings.role) + "." + std::to_string(settings.rank);
  for (int restart = 0;; ++restart) {
    std::string path = stem + "." + std::to_string(restart) + std::string(format::kExtension);
    int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == EEXIST) continue;
    if (descriptor < 0) refuse(settings.folder);
    if (descriptor <= STDERR_FILENO) {  // a standard stream was closed, and what is printed must not land here
      const int low = descriptor;
      descriptor = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
      close(low);
      if (descriptor < 0) refuse(settings.folder);
    }
    return {std::move(path), descriptor, restart};
  }
}

}  // namespace fanfold::trace
