#include "dml/library.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <ranges>
#include <set>

#include "base/error.h"
#include "dml/lexer.h"

namespace fanfold::dml {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

Library Library::of(std::span<const std::string> folders) {
  Library library;
  for (const std::string& folder : folders) library.add(folder, "--library");
  const char* variable = std::getenv("FANFOLD_PATH");
  for (const auto folder : std::views::split(std::string_view(variable == nullptr ? "" : variable), ':')) {
    if (!folder.empty()) library.add({folder.begin(), folder.end()}, "FANFOLD_PATH");
  }
  return library;
}

void Library::add(const std::string& folder, std::string_view given_by) {
  std::error_code error;
  const fs::path real = fs::canonical(folder, error);
  if (error) fail<InputError>("{}: cannot use `{}`: {}", given_by, folder, error.message());
  if (!fs::is_directory(real, error)) fail<InputError>("{}: `{}` is not a folder", given_by, folder);

  for (const fs::path& builtins : {real / "builtin", real / "scripts" / "builtin", real}) {
    if (builtins.filename() != "builtin" || !fs::is_directory(builtins, error)) continue;
    if (const fs::directory_iterator listing(builtins, error); error)
      fail<InputError>("{}: cannot read `{}`: {}", given_by, builtins.string(), error.message());
    trees_.push_back(fs::canonical(builtins.parent_path()).string());
    return;
  }
  fail<InputError>("{}: `{}` holds neither `builtin/` nor `scripts/builtin/`; name SystemDS's `scripts` folder",
                   given_by, folder);
}

std::optional<std::string> Library::builtin_file(std::string_view name) const {
  if (!std::ranges::all_of(name, is_name_character)) return std::nullopt;
  return sourced_file(text("builtin/{}.dml", name));
}

std::vector<std::string> Library::builtin_names() const {
  std::set<std::string> names;
  for (const fs::path tree : trees_) {
    std::error_code error;
    for (fs::directory_iterator entry(tree / "builtin", error), end; !error && entry != end; entry.increment(error)) {
      if (const std::string name = entry->path().stem().string(); builtin_file(name)) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

std::optional<std::string> Library::sourced_file(const std::string& path) const {
  const fs::path relative = fs::path(path).lexically_normal();
  if (relative.is_absolute()) return std::nullopt;
  for (const fs::path tree : trees_) {
    if (is_file(tree / relative)) return (tree / relative).string();
    const fs::path shortened = tree / relative.lexically_relative("scripts");
    if (is_within(relative, "scripts") && is_file(shortened)) return shortened.string();
  }
  return std::nullopt;
}

bool Library::holds(const std::string& path) const {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  // The path as it is spelled counts too, for a tree that is made of links.
  return !error && std::ranges::any_of(trees_, [&](const std::string& tree) {
    return is_within(real, tree) || is_within(fs::path(path).lexically_normal(), tree);
  });
}

}  // namespace fanfold::dml
