#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "table/scan/dataset_file.h"

namespace fanfold::table {

// How a file holds the columns that a scan wants. Files that hold them alike share one, so that what is kept does not
// grow as files times columns.
struct Holding {
  static constexpr int kAbsent = -1;

  std::string first_file;               // for messages
  std::vector<int> positions;           // of each wanted column among `columns`, or kAbsent
  std::vector<Source::Column> columns;  // those that it has
  std::vector<ColumnType> types;        // of those
};

struct SurveyedFile {
  std::shared_ptr<Holding> holding;
  std::vector<Source::Piece> pieces;
};

struct DatasetSurvey {
  std::vector<SurveyedFile> files;
  std::vector<Holding*> holdings;  // each once, in the files' order
  Metadata metadata;               // what all the files share
};

// Surveys every file, and then again those with a column whose spelling only other columns or files can settle.
// A crew shares the reading that this takes.
DatasetSurvey survey_files(std::span<const DatasetFile> files, std::span<const ColumnRequest> columns, const Warn& warn,
                           Crew* crew);

}  // namespace fanfold::table
