#include "cli/launcher.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>

#include "base/descriptor.h"
#include "base/system_text.h"

namespace fanfold::cli {
namespace {

struct Convention {
  const char* launcher;
  const char* rank;
  const char* ranks;
};

// The nearest launcher comes first: ranks under mpirun inherit the variables of the Slurm step that its daemon is.
constexpr auto kConventions = std::to_array<Convention>({{"FANFOLD_RANKS", "FANFOLD_RANK", "FANFOLD_RANKS"},
                                                         {"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                                         {"the launcher", "PMI_RANK", "PMI_SIZE"},
                                                         {"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}});

int whole_number(const char* name, int least) {
  const std::string written = variable(name);
  int number = 0;
  const auto [end, error] = std::from_chars(written.data(), written.data() + written.size(), number);
  if (error != std::errc() || *end != '\0' || number < least) {
    fail<InputError>("{} is {}, but must be a whole number from {}", name,
                     written.empty() ? "not set" : text("`{}`", written), least);
  }
  return number;
}

// A batch script has SLURM_NTASKS but no step. The shell of salloc or `srun --pty` is a step, whose other tasks do not
// run what is typed into it.
bool is_slurm_shell() {
  constexpr unsigned long kFirstSpecialStep = 0xfffffff0;
  return !variable("SLURM_PTY_PORT").empty() ||
         std::strtoul(variable("SLURM_STEP_ID").c_str(), nullptr, 10) >= kFirstSpecialStep;
}

}  // namespace

std::optional<Launcher> Launcher::detect() {
  for (const Convention& convention : kConventions) {
    const bool is_own = &convention == &kConventions.front();
    const bool is_half_set = is_own && !variable("FANFOLD_RANK").empty() && !variable("FANFOLD_ROOT").empty();
    if (variable(convention.ranks).empty() && !is_half_set) continue;
    // A task of the pool may call mpirun.
    if (is_own && variable("FANFOLD_POOL_RANKS") == "1" && variable(convention.ranks) == "1" &&
        !variable("OMPI_COMM_WORLD_SIZE").empty()) {
      continue;
    }
    if (&convention == &kConventions.back() && is_slurm_shell()) continue;
    const int ranks = whole_number(convention.ranks, 1);
    const int rank = whole_number(convention.rank, 0);
    if (rank >= ranks) {
      fail<InputError>("{} is {}, but {} is {} and ranks count from 0", convention.rank, rank, convention.ranks, ranks);
    }
    return Launcher{convention.launcher, rank, ranks, !is_own};
  }
  return std::nullopt;
}

std::string read_secret(std::string file) {
  if (file.empty()) file = variable("FANFOLD_SECRET_FILE");
  if (file.empty()) {
    std::string secret = variable("FANFOLD_SECRET");
    if (secret.empty()) fail<InputError>("ranks over UCX need the job's secret: give --secret-file or FANFOLD_SECRET");
    return secret;
  }
  constexpr std::size_t kMostBytes = 4096;
  std::string secret(kMostBytes, '\0');
  const Descriptor source(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  const ssize_t bytes = source ? read(source.number(), secret.data(), secret.size()) : -1;
  if (bytes < 0) fail<InputError>("cannot read the secret in `{}`: {}", file, std::generic_category().message(errno));
  if (struct stat status{}; fstat(source.number(), &status) == 0 && (status.st_mode & (S_IRGRP | S_IROTH)) != 0) {
    fail<InputError>("others can read the secret in `{}`; run chmod 600 on it", file);
  }
  secret.resize(bytes);
  secret.erase(secret.find_last_not_of("\r\n") + 1);
  return secret;
}

}  // namespace fanfold::cli
