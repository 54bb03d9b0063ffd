#include "base/paths.h"

#include <filesystem>

namespace fanfold {

bool lies_within(const std::string& path, const std::string& place) {
  const auto as_folder = [](const std::string& given) {
    std::error_code error;
    const std::filesystem::path absolute = std::filesystem::absolute(given, error);
    const std::filesystem::path real = std::filesystem::weakly_canonical(absolute, error);
    return ((error ? absolute : real) / "").string();
  };
  return as_folder(path).starts_with(as_folder(place));
}

}  // namespace fanfold
