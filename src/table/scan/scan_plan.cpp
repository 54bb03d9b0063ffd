// How a Scan comes to its fields and pieces.

#include <arrow/array/array_base.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>

#include "base/counted.h"
#include "table/scan/agreement.h"
#include "table/scan/column_names.h"
#include "table/scan/common_type.h"
#include "table/scan/scan.h"
#include "table/scan/widening.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

csv::Spellings spelling_of(const ColumnType& found) { return found.inference.value_or(Inference{}).spelling; }

}  // namespace

Scan::Scan(std::span<const DatasetFile> files, std::span<const ColumnRequest> columns, const CsvOptions& csv,
           const Warn& warn, Crew* crew) {
  const DatasetSurvey survey = survey_files(files, columns, warn, crew);
  metadata_ = survey.metadata;
  for (std::size_t at = 0; at < files.size(); ++at) files_.push_back({&files[at], survey.files[at].holding});
  for (const ColumnRequest& request : columns) add_column(request, survey.holdings, csv, warn);
  require_related_files();
  for (std::size_t at = 0; at < files.size(); ++at) add_pieces(at, survey.files[at].pieces);
}

void Scan::add_column(const ColumnRequest& request, std::span<Holding* const> holdings, const CsvOptions& csv,
                      const Warn& warn) {
  const std::size_t column = fields_.size();
  std::vector<Occurrence> occurrences;
  for (const Holding* holding : holdings) {
    const int position = holding->positions[column];
    if (position != Holding::kAbsent) occurrences.push_back({&holding->first_file, &holding->types[position]});
  }

  // A file's own values come before its folder's, since only they have an exact type.
  FolderColumn folders;
  std::vector<File*> in_folders;
  std::vector<const File*> lacking;
  for (File& file : files_) {
    if (file.holding->positions[column] != Holding::kAbsent) continue;
    const auto folder = std::ranges::find(file.input->folder_values, request.name, &FolderValue::column);
    if (folder == file.input->folder_values.end()) {
      lacking.push_back(&file);
    } else {
      folders.add(*folder, file.input->name);
      in_folders.push_back(&file);
    }
  }
  const ColumnType of_folders = folders.empty() ? ColumnType{} : folders.type(request.name, request.reading, csv, warn);
  const std::string folders_name = folders.empty() ? "" : "the path of " + folders.first_file();
  if (!folders.empty()) occurrences.push_back({&folders_name, &of_folders});
  if (occurrences.empty()) bug("a scan was asked for a column that no file has");

  const ColumnType agreed = agree_on_type(request, occurrences);
  fields_.push_back(lacking.empty() ? agreed.field : allowing_nulls(agreed.field));
  evidence_.push_back(agreed.evidence);
  ambiguous_.push_back(agreed.inference->unsettled);
  if (!lacking.empty()) {
    warn(text("column `{}` is read as null in {}{}, where it is missing", request.name, lacking.front()->input->name,
              lacking.size() == 1 ? "" : " and " + counted(std::ssize(lacking) - 1, "other file")));
  }

  for (Holding* holding : holdings) {
    const int position = holding->positions[column];
    if (position == Holding::kAbsent) continue;
    holding->columns[position].type = type_to_read(holding->types[position], agreed);
    holding->columns[position].spelling = spelling_of(holding->types[position]);
  }
  if (folders.empty()) return;
  const auto values =
      widen(folders.values(type_to_read(of_folders, agreed), spelling_of(of_folders)), fields_.back()->type(),
            request.reading, text("cannot read column `{}` from the folders' names", request.name));
  for (std::int64_t at = 0; File* file : in_folders)
    file->constants.push_back({column, checked(values->GetScalar(at++))});
}

// Rows of nothing but nulls are right for an older file of the same table, but not for one that strayed in.
void Scan::require_related_files() const {
  const auto has_any = [](const File& file) { return !file.holding->columns.empty() || !file.constants.empty(); };
  const auto model = std::ranges::find_if(files_, has_any);
  if (model == files_.end()) return;
  const std::vector<std::string>& known = *model->input->column_names;
  for (const File& file : files_) {
    const std::vector<std::string>& names = *file.input->column_names;
    if (has_any(file) || names.empty() || std::ranges::find_first_of(names, known) != names.end()) continue;
    fail<InputError>("{} has no column `{}`, nor any other of {}\n  its columns are {}", file.input->name,
                     fields_.front()->name(), model->input->name, list_of(names));
  }
}

void Scan::add_pieces(std::size_t file, std::span<const Source::Piece> pieces) {
  const std::int64_t added = added_bytes(files_[file]);
  for (const Source::Piece& piece : pieces) {
    if (piece.rows == 0) continue;
    pieces_.push_back({file, piece, rows_});
    rows_ += piece.rows;
    const std::int64_t bytes = piece.decoded_bytes + (piece.rows * added);
    decoded_bytes_ += bytes;
    // A batch may be there as it was decoded and again as it was widened or joined.
    const std::int64_t row_bytes = bytes / piece.rows;
    const std::int64_t batch_bytes =
        std::max(row_bytes, std::min(kBatchBytes, row_bytes * std::min(piece.rows, kBatchRows)));
    reader_bytes_ = std::max<std::size_t>(reader_bytes_, piece.held_bytes + (2 * batch_bytes));
  }
}

}  // namespace fanfold::table
