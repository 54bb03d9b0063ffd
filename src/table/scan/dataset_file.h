#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "table/scan/folder_columns.h"
#include "table/scan/source.h"

namespace fanfold::table {

struct ColumnRequest {
  std::string name;
  Reading reading;
};

// What a dataset keeps of each of its files, or of its blocks in memory.
struct DatasetFile {
  std::string path;
  std::string name;  // for messages
  std::string identity;
  std::uint64_t stored_bytes = 0;
  std::unique_ptr<Source> source;
  std::shared_ptr<std::vector<std::string>> column_names;  // shared by files that have the same
  std::vector<FolderValue> folder_values;
  std::optional<int> holder;  // the only rank that can read it, if not all can
};

}  // namespace fanfold::table
