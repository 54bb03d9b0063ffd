#pragma once

#include <optional>
#include <string>

namespace fanfold::cli {

// What started this process as one of several, according to the environment.
struct Launcher {
  // Throws InputError for variables that make no sense.
  static std::optional<Launcher> detect();

  std::string name;  // for messages
  int rank;
  int ranks;
  bool offers_mpi;
};

// From the file, or else the one that FANFOLD_SECRET_FILE names, or else FANFOLD_SECRET. Throws InputError.
std::string read_secret(std::string file);

}  // namespace fanfold::cli
