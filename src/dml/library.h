#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fanfold::dml {

// The user's own trees of scripts, each laid out like SystemDS's `scripts/`. Of two with the same file, the first wins.
class Library {
 public:
  Library() = default;
  // `folders`, and then those of FANFOLD_PATH. Each is a tree, its parent or its `builtin/`. Throws InputError.
  static Library of(std::span<const std::string> folders);
  // The same as another process's, whatever FANFOLD_PATH is here.
  static Library of_trees(std::vector<std::string> trees) {
    Library library;
    library.trees_ = std::move(trees);
    return library;
  }

  [[nodiscard]] const std::vector<std::string>& trees() const { return trees_; }
  [[nodiscard]] bool empty() const { return trees_.empty(); }
  // The path of `builtin/<name>.dml`.
  [[nodiscard]] std::optional<std::string> builtin_file(std::string_view name) const;
  // Of all those files, in alphabetical order.
  [[nodiscard]] std::vector<std::string> builtin_names() const;
  // Where `source(path)` leads within a tree. It may start with `scripts/`, whatever the tree is called.
  [[nodiscard]] std::optional<std::string> sourced_file(const std::string& path) const;
  [[nodiscard]] bool holds(const std::string& path) const;

 private:
  void add(const std::string& folder, std::string_view given_by);

  std::vector<std::string> trees_;  // with no links in their paths
};

}  // namespace fanfold::dml
