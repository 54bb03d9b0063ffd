#include "pool/nodes/ray/python_child.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "base/system_text.h"
#include "pool/nodes/system.h"

namespace fanfold::pool {
namespace {

namespace fs = std::filesystem;

constexpr const char* kChoice = "FANFOLD_PYTHON";
constexpr int kLacksRay = 11;
constexpr int kLacksFanfold = 12;

// The first argument is where this program's own package would be. The working folder must not be searched.
constexpr const char* kPreamble = "import sys; sys.path = [*filter(None, [sys.argv.pop(1), *sys.path])]; ";
constexpr const char* kProbe =
    "from importlib.util import find_spec as has; sys.exit(11 if not has('ray') else 0 if has('fanfold') else 12)";
constexpr const char* kRun = "from fanfold._pool.bridge import main; main()";

fs::path own_folder() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored).parent_path();
}

bool is_in_wheel() { return access((own_folder() / "../_pool").c_str(), F_OK) == 0; }

// Around the program, or beside build/bin. Empty if there is none that is the program's owner's too.
fs::path package_parent() {
  const fs::path above = own_folder().parent_path();
  const fs::path parent = is_in_wheel() ? above.parent_path() : above / "python";
  struct stat package{};
  struct stat program{};
  const bool are_there = lstat(parent.c_str(), &package) == 0 && stat("/proc/self/exe", &program) == 0;
  return are_there && package.st_uid == program.st_uid ? parent : fs::path();
}

std::vector<std::string> interpreters() {
  if (const char* chosen = std::getenv(kChoice); chosen != nullptr && *chosen != '\0') return {chosen};
  // A cluster wants the Python that started it, which is likeliest the user's own.
  std::vector<std::string> found{"python3", own_folder() / "python3"};
  if (is_in_wheel()) found.push_back((own_folder() / "../../../../../bin/python3").lexically_normal());
  std::istringstream maps(content_of("/proc/self/maps"));
  for (std::string line; std::getline(maps, line);) {
    if (line.find("/libsqlite3.so") == std::string::npos) continue;
    // The environment that this program was built in.
    found.push_back(fs::path(line.substr(line.find('/'))).parent_path().parent_path() / "bin/python3");
    break;
  }
  return found;
}

}  // namespace

std::vector<std::string> find_bridge_command() {
  std::string trouble;
  for (const std::string& python : interpreters()) {
    const auto command = [&](const char* code) {
      return std::vector<std::string>{python, "-c", std::string(kPreamble) + code, package_parent()};
    };
    const int ending = PythonChild(command(kProbe)).wait();
    const int status = WIFEXITED(ending) ? WEXITSTATUS(ending) : -1;
    if (status == 0) return command(kRun);
    const bool has_run = status == kLacksRay || status == kLacksFanfold;
    if (has_run || trouble.empty()) {
      trouble += text("`{}` {}; ", python,
                      has_run ? text("lacks {}", status == kLacksRay ? "Ray" : "fanfold") : "cannot be run");
    }
  }
  fail<InputError>("--ray needs a Python with Ray and fanfold: {}install `fanfold[ray]`, or set {} to another", trouble,
                   kChoice);
}

std::string agent_program() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored);
}

PythonChild::PythonChild(const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0)
    fail<JobError>("cannot start `{}`: {}", command[0], last_error());
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  const pid_t parent = getpid();
  id_ = fork();
  if (id_ < 0) fail<JobError>("cannot start `{}`: {}", command[0], last_error());
  if (id_ > 0) return;
  setsid();  // so that Ctrl-C reaches only the daemon
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(theirs.number(), STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  close_all_but({STDIN_FILENO});
  reset_signals();
  if (getppid() == parent) execvp(command[0].c_str(), pointers_to(command).data());
  _exit(1);
}

PythonChild::~PythonChild() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  wait();
}

int PythonChild::wait() {
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  return status;
}

}  // namespace fanfold::pool
