#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fanfold/csv_options.h"
#include "table/scan/source.h"

// Hive's folders, such as `store=12`, each of which gives a column one value for all the files below it.
namespace fanfold::table {

struct FolderValue {
  // Nothing unless `folder` is the name of such a folder.
  static std::optional<FolderValue> of(std::string_view folder);

  std::string column;
  std::optional<std::string> value;  // percent-decoded
};

// A column's values in several folders.
class FolderColumn {
 public:
  // `file` is one below the folder, for messages. Both must outlive this.
  void add(const FolderValue& folder, const std::string& file);
  [[nodiscard]] bool empty() const { return folders_.empty(); }
  [[nodiscard]] const std::string& first_file() const { return *files_.front(); }

  // As for the cells of a CSV file, except that no word means null and the empty string is text.
  [[nodiscard]] ColumnType type(const std::string& name, Reading reading, const CsvOptions& options,
                                const Warn& warn) const;
  // In the order in which they were added. `type` is the one found, or else text.
  [[nodiscard]] std::shared_ptr<arrow::Array> values(const TypePointer& type, csv::Spellings spelling) const;

 private:
  std::vector<const FolderValue*> folders_;
  std::vector<const std::string*> files_;
};

}  // namespace fanfold::table
