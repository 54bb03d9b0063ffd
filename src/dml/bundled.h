#pragma once

#include <span>
#include <string_view>

namespace fanfold::dml {

struct BundledFile {
  std::string_view name;
  std::string_view text;
};

// Each stdlib/<name>.dml, which defines the function `name` and any helpers of its own.
std::span<const BundledFile> bundled_files();
// Each stdlib/shared/<name>.dml, whose functions all bundled files can call, and scripts cannot.
std::span<const BundledFile> helper_files();

}  // namespace fanfold::dml
