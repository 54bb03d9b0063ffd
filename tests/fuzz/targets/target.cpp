#include "targets/target.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "base/descriptor.h"
#include "fanfold/error.h"
#include "targets/entries.h"

namespace fanfold::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCut = "\n====\n";

struct ScratchFolder {
  ScratchFolder() : path(fs::temp_directory_path() / "fanfold-fuzz-XXXXXX") {
    expect(mkdtemp(path.data()) != nullptr, "a scratch folder can be made");
    fs::current_path(path);
  }
  ~ScratchFolder() { fs::remove_all(path); }

  std::string path;
};

}  // namespace

const std::vector<Target>& all_targets() {
  static const std::vector<Target> targets{
      {"dml", {script()}},
      {"matrix", {matrix_file()}},
      {"csv", {csv_files()}},
      {"tables", {binary_table()}},
      {"trace", {trace_files()}},
      {"resume",
       {table_record(), apply_record(), run_record(), checkpoint(), state_file(), job_file(), model_description(),
        launch_record()}},
      {"wire",
       {value_message(), error_message(), parfor_journal(), chunk_exchange(), csv_notes(), collectives(),
        gang_supervisor(), rendezvous_registry(), rendezvous_member(), task_server(), task_runner(), state_peers(),
        ensemble_message(), pool_message(), ray_line()}},
  };
  return targets;
}

std::string Target::run(std::string_view input) const try {
  const auto entry =
      entries.size() == 1 ? entries.begin() : std::ranges::find(entries, take<char>(input), &Entry::mark);
  if (entry == entries.end()) return "no entry has that mark";
  entry->run(input);
  return "";
} catch (const InputError& refusal) {
  return std::string("refused: ") + refusal.what();
} catch (const JobError& refusal) {
  return std::string("failed: ") + refusal.what();
}

Seeds Target::seeds() const {
  Seeds all;
  for (const Entry& entry : entries) {
    if (entry.seeds == nullptr) continue;
    for (const std::string& seed : entry.seeds()) all.push_back(entries.size() == 1 ? seed : entry.mark + seed);
  }
  return all;
}

void enter_scratch_folder() { static const ScratchFolder folder; }

void write_file(const std::string& path, std::string_view bytes) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR));
  expect(file && file.write(bytes), "a scratch file can be written");
}

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void empty_folder(const std::string& path) {
  fs::remove_all(path);
  fs::create_directories(path);
}

std::vector<std::string_view> pieces_of(std::string_view input) {
  std::vector<std::string_view> pieces;
  for (std::size_t cut = 0; (cut = input.find(kCut)) != std::string_view::npos; input.remove_prefix(cut + kCut.size()))
    pieces.push_back(input.substr(0, cut));
  pieces.push_back(input);
  return pieces;
}

std::string joined(std::span<const std::string> pieces) {
  std::string input;
  for (const std::string& piece : pieces) input.append(&piece == pieces.data() ? "" : kCut).append(piece);
  return input;
}

void expect(bool holds, std::string_view what) {
  if (!holds) throw std::logic_error("it does not hold that " + std::string(what));
}

}  // namespace fanfold::fuzz
