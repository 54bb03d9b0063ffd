// usage: fuzz_replay CASES
// Runs the fuzzers' targets without libFuzzer. Their own seeds must be accepted, so that a change of format cannot
// leave a fuzzer outside its parser. A file in CASES/TARGET/ must be accepted if its name starts with `accepted-`, and
// refused otherwise.
#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/parallel.h"
#include "targets/target.h"

namespace fanfold::fuzz {
namespace {

namespace fs = std::filesystem;

bool passes(const Target& target, const std::string& name, const std::string& input, bool is_sound) {
  std::printf("%s/%s: ", std::string(target.name).c_str(), name.c_str());
  std::fflush(stdout);
  const std::string refusal = target.run(input);
  const bool is_right = refusal.empty() == is_sound;
  std::printf("%s%s\n", is_right ? "" : "WRONGLY ", refusal.empty() ? "accepted" : refusal.c_str());
  return is_right;
}

bool all_pass(const Target& target, const fs::path& cases) {
  bool have_passed = true;
  int number = 0;
  for (const std::string& seed : target.seeds()) have_passed &= passes(target, text("own-{}", number++), seed, true);
  if (!fs::exists(cases / target.name)) return have_passed;
  for (const fs::directory_entry& file : fs::directory_iterator(cases / target.name)) {
    const std::string name = file.path().filename();
    have_passed &= passes(target, name, read_file(file.path()), name.starts_with("accepted-"));
  }
  return have_passed;
}

}  // namespace
}  // namespace fanfold::fuzz

int main(int argc, char** argv) {
  using namespace fanfold::fuzz;
  if (argc != 2 || !fs::is_directory(argv[1])) return 2;
  const fs::path cases = fs::absolute(argv[1]);
  enter_scratch_folder();
  bool have_passed = true;
  fanfold::run_with_threads(1, [&] {
    for (const Target& target : all_targets()) have_passed &= all_pass(target, cases);
  });
  return have_passed ? 0 : 1;
}
