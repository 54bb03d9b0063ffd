#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "table/scan/source.h"

namespace fanfold::table {

// "`a`, `b` and 3 more"
std::string list_of(std::span<const std::string> names);

// The names of the columns of several files. Names that differ only in letter case are one column, unless a file has
// both.
class ColumnNames {
 public:
  void add_file(std::span<const std::string> names);
  // After the last file.
  void settle(const Warn& warn);

  // In the order in which they first appear.
  [[nodiscard]] const std::vector<std::string>& all() const { return all_; }
  // The one of all() that some file's name stands for.
  [[nodiscard]] const std::string& of(const std::string& spelling) const;
  // As Dataset::column_named. `owner` is what has the columns, for a message.
  [[nodiscard]] std::string find(const std::string& name, std::string_view asker, std::string_view owner) const;

 private:
  std::vector<std::string> all_;
  std::unordered_map<std::string, std::string> column_of_spelling_;
  std::unordered_set<std::string> told_apart_;  // in lower case
};

}  // namespace fanfold::table
