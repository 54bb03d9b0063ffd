#include "shuffle/offload/provider.h"

#include <dlfcn.h>

#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <sstream>

#include "base/error.h"
#include "base/memory.h"
#include "base/system_text.h"

namespace fanfold::shuffle {
namespace {

constexpr const char* kModuleFile = "libfanfold_cuda.so";

// -1 if it is not one.
int whole_number(std::string_view word) {
  int number = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && end == word.end() ? number : -1;
}

// Once it is told how many there are, the twin heeds CUDA_VISIBLE_DEVICES as the driver does.
std::vector<int> visible_twins() {
  constexpr int kMost = 64;
  const std::string asked = variable("FANFOLD_TWIN_GPUS");
  if (asked.empty()) return {0};
  const int count = whole_number(asked);
  if (count < 0 || count > kMost) fail<InputError>("FANFOLD_TWIN_GPUS takes 0 to {}, not `{}`", kMost, asked);
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  if (std::getenv("CUDA_VISIBLE_DEVICES") == nullptr) return numbers;
  numbers.clear();
  std::istringstream list(variable("CUDA_VISIBLE_DEVICES"));
  for (std::string entry; std::getline(list, entry, ',') && whole_number(entry) >= 0 && whole_number(entry) < count;) {
    numbers.push_back(whole_number(entry));
  }
  return numbers;
}

int count_twins() {
  const std::size_t count = visible_twins().size();
  if (count == 0) throw device::Failure("the host twin finds no GPU");
  return static_cast<int>(count);
}

bool twin_shows_memory() { return variable("FANFOLD_TWIN_DIRECT") == "1"; }

std::unique_ptr<device::Runtime> open_twin(int number) {
  const std::string memory = variable("FANFOLD_TWIN_MEMORY");
  return device::open_host_twin({memory.empty() ? 256 * kMiB : parse_size(memory, "FANFOLD_TWIN_MEMORY"),
                                 twin_shows_memory(), visible_twins().at(number)});
}

constexpr device::Module kTwin{device::Module::kVersion, count_twins, open_twin, device::thrust_algorithms};

// Beside whatever this code was linked into, or in the lib/ of its prefix or build folder.
std::string find_module() {
  namespace fs = std::filesystem;
  if (std::string chosen = variable("FANFOLD_CUDA_LIBRARY"); !chosen.empty()) return chosen;
  std::error_code ignored;
  Dl_info own{};
  dladdr(&kTwin, &own);
  for (const char* binary : {own.dli_fname != nullptr ? own.dli_fname : "", "/proc/self/exe"}) {
    // The loader knows the program only by the name that it was called by.
    if (*binary != '/' && !std::string_view(binary).ends_with(".so")) continue;
    const fs::path folder = fs::canonical(binary, ignored).parent_path();
    for (const char* step : {".", "lib", "../lib", "../lib64", "../../lib"}) {
      const fs::path path = folder / step / kModuleFile;
      if (!folder.empty() && fs::exists(path, ignored)) return path.lexically_normal();
    }
  }
  return kModuleFile;
}

// It is never unloaded.
const device::Module* load_module() {
  const std::string path = find_module();
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    fail<InputError>(
        "--device cuda: cannot load fanfold's CUDA module ({}); build fanfold where nvcc is on PATH, set "
        "FANFOLD_CUDA_LIBRARY to the path of {}, or use --device cpu",
        dlerror(), kModuleFile);
  }
  const auto entry = reinterpret_cast<decltype(&fanfold_cuda_module)>(dlsym(library, "fanfold_cuda_module"));
  if (entry == nullptr || entry()->version != device::Module::kVersion) {
    fail<InputError>(
        "--device cuda: `{}` is not the CUDA module of this build of fanfold; replace it, or use --device cpu", path);
  }
  return entry();
}

}  // namespace

void Provider::check_name(std::string_view device) {
  if (device == "cpu" || device == "cuda" || device == "thrust-host") return;
  fail<InputError>("--device takes cpu or cuda, but was given `{}`", device);
}

Provider::Provider(std::string_view device) : is_cuda_(device == "cuda"), module_(is_cuda_ ? load_module() : &kTwin) {
  try {
    gpus_ = module_->count_gpus();
  } catch (const device::Failure& failure) {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    fail<InputError>("--device {}: {}{}; run it where a GPU and its driver are, or use --device cpu", device,
                     failure.what(), visible != nullptr ? text(", with CUDA_VISIBLE_DEVICES={:?}", visible) : "");
  }
}

std::unique_ptr<device::Runtime> Provider::open(int number) const {
  try {
    return module_->open(number);
  } catch (const device::Failure& failure) {
    fail<JobError>("cannot use GPU {}: {}; choose another with CUDA_VISIBLE_DEVICES, or use --device cpu", number,
                   failure.what());
  }
}

bool Provider::shows_memory() const { return is_cuda_ || twin_shows_memory(); }

}  // namespace fanfold::shuffle
