#include "cli/device_flags.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <array>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/system_text.h"
#include "cli/launcher.h"

namespace fanfold::cli {
namespace {

void add_size_flag(CLI::App& command, const char* flag, std::uint64_t& bytes, const char* help) {
  const auto set = [&bytes, flag](const std::string& size) { bytes = size == "auto" ? 0 : parse_size(size, flag); };
  command.add_option_function<std::string>(flag, set, help)->type_name("SIZE")->group("GPU");
}

// A number, or else why there is none.
std::string answer_about(const std::string& device) try {
  return std::to_string(count_gpus(device));
} catch (const std::exception& error) {
  return error.what();
}

}  // namespace

void add_device_flags(CLI::App& command, TableJobOptions& options) {
  if (std::string device = variable("FANFOLD_DEVICE"); !device.empty()) options.device = std::move(device);
  command.add_option("--device", options.device, "cpu, or cuda to partition and sort on GPUs, a rank for each")
      ->type_name("NAME")
      ->group("GPU");
  add_size_flag(command, "--device-memory", options.device_memory,
                "Each rank's pool on its GPU (default: auto, 4/5 of what is free)");
  add_size_flag(command, "--device-spill-limit", options.device_spill_limit,
                "Spill to host memory beyond this (default: 3/4 of the pool)");
}

// A child of a process that has started the driver cannot use it, so a child of its own asks.
int count_gpus_apart(const std::string& device) {
  std::array<int, 2> ends{-1, -1};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) fail<JobError>("cannot count the GPUs: {}; give --ranks", std::generic_category().message(errno));
  if (child == 0) {
    const std::string answer = answer_about(device);
    _exit(write(ends[1], answer.data(), answer.size()) < 0 ? 1 : 0);
  }
  close(ends[1]);
  const Descriptor from_child(ends[0]);
  std::string answer(PIPE_BUF, '\0');
  answer.resize(std::max<ssize_t>(TEMP_FAILURE_RETRY(read(from_child.number(), answer.data(), answer.size())), 0));
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  if (answer.empty()) fail<JobError>("--device {}: the driver crashed as it started; use --device cpu", device);
  if (answer.find_first_not_of("0123456789") != std::string::npos) throw InputError(answer);
  return std::stoi(answer);
}

}  // namespace fanfold::cli
