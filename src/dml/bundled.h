#pragma once

#include <span>
#include <string_view>

namespace fanfold::dml {

// stdlib/<name>.dml, which defines the function `name` and any helpers of its own, followed by stdlib/shared/*.dml.
struct BundledFile {
  std::string_view name;
  std::string_view text;
};

std::span<const BundledFile> bundled_files();

}  // namespace fanfold::dml
