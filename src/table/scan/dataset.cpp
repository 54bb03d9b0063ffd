#include "table/scan/dataset.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "base/counted.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/suggest.h"
#include "table/cell_text.h"
#include "table/scan/input_paths.h"
#include "table/scan/open_source.h"
#include "table/scan/widening.h"

namespace fanfold::table {
namespace {

std::unique_ptr<Source> open_source(const InputFile& file, const CsvOptions& csv) {
  switch (file.format()) {
    case Format::parquet: return open_parquet(file);
    case Format::arrow_file: return open_arrow_file(file);
    case Format::arrow_stream: return open_arrow_stream(file);
    default: return open_csv(file, csv);
  }
}

std::string list_of(std::span<const std::string> names) {
  constexpr std::size_t kMostListed = 20;
  constexpr std::size_t kLongestName = 60;
  std::string list;
  for (const std::string& name : names.first(std::min(names.size(), kMostListed))) {
    list += text("{}`{:.{}}`", list.empty() ? "" : ", ", name, kLongestName);
  }
  return names.size() > kMostListed ? text("{} and {} more", list, names.size() - kMostListed) : list;
}

// A column as one file has it.
struct Occurrence {
  const std::string* file;
  const ColumnType* found;
  Source::Column* column;
};

// What the files agree on. Where they do not, those whose type was only inferred can still be read as text.
ColumnType agree_on_type(const ColumnRequest& request, std::span<const Occurrence> occurrences) {
  const bool may_be_text = std::ranges::all_of(occurrences, [](const Occurrence& each) {
    return each.found->inferred || each.found->type->id() == arrow::Type::NA ||
           is_text(*without_dictionary(each.found->type));
  });
  ColumnType agreed{arrow::null()};
  const Occurrence* decider = nullptr;
  for (const Occurrence& each : occurrences) {
    const TypePointer type = without_dictionary(each.found->type);
    if (agreed.evidence.empty()) agreed.evidence = each.found->evidence;
    TypePointer common = common_type(agreed.type, type, request.reading);
    if (!common) {
      const std::string conflict =
          text("{} in {} but {} in {}", agreed.type->ToString(), *decider->file, type->ToString(), *each.file);
      const bool zones_differ = arrow::is_temporal(type->id()) && arrow::is_temporal(agreed.type->id());
      if (!may_be_text || zones_differ) {
        fail<InputError>("column `{}` is {}, and no type holds both{}", request.name, conflict,
                         agreed.evidence.empty() ? "" : text(" ({})", agreed.evidence));
      }
      if (agreed.evidence.empty()) agreed.evidence = "it is " + conflict;
      common = is_text(*type) ? type : (is_text(*agreed.type) ? agreed.type : arrow::utf8());
    }
    if (decider == nullptr || !common->Equals(*agreed.type)) decider = &each;
    agreed.type = common;
  }
  for (const Occurrence& each : occurrences) each.column->as_text = each.found->inferred && is_text(*agreed.type);
  return agreed;
}

}  // namespace

Dataset::Dataset(std::span<const std::string> inputs, const ScanOptions& options, Warn warn)
    : csv_(options.csv), warn_(std::move(warn)) {
  const std::vector<std::string> paths = expand_inputs(inputs, warn_);
  files_.resize(paths.size());
  parallel_for_in_order(std::ssize(paths), [&](std::int64_t at) {
    const InputFile file(paths[at], FileKind::of(paths[at]).format);
    files_[at] = {paths[at], file.name(), open_source(file, csv_), {}, file.identity(), file.stored_bytes()};
    files_[at].column_names = files_[at].source->column_names();
  });

  const std::string first_name = files_.front().name;
  std::erase_if(files_, [](const File& file) { return file.column_names.empty(); });
  if (files_.empty()) fail<InputError>("{} is empty: it has no header to name its columns", first_name);
  std::unordered_set<std::string_view> seen;
  for (const File& file : files_) {
    std::ranges::for_each(file.source->warnings(), warn_);
    for (const std::string& name : file.column_names) {
      if (seen.insert(name).second) column_names_.push_back(name);
    }
  }
  for (const std::string& name : csv_.text_columns) std::ignore = column_named(name, "--text");
}

void Dataset::require_apart_from(const std::string& output) const {
  namespace fs = std::filesystem;
  std::error_code ignored;
  for (const File& file : files_) {
    const fs::path path = fs::absolute(file.path, ignored);
    const bool is_output = fs::equivalent(path, output, ignored) || fs::equivalent(path.parent_path(), output, ignored);
    if (is_output && file.path != "-" && fs::is_regular_file(path, ignored)) {
      fail<InputError>("the output `{}` would replace the input {}; write it elsewhere", output, file.name);
    }
  }
}

JobFacts Dataset::facts() const {
  JobFacts facts{{"the number of input files", std::to_string(files_.size())}};
  for (const File& file : files_) facts.push_back({text("input file {}", facts.size()), file.identity});
  facts.push_back({"--delimiter", csv_.delimiter == 0 ? "" : std::string(1, csv_.delimiter)});
  facts.push_back({"--decimal-comma", csv_.decimal_comma ? "on" : "off"});
  facts.push_back({"--skip-lines", std::to_string(csv_.skip_lines)});
  facts.push_back({"--null", csv_.nulls ? list_of(*csv_.nulls) : ""});
  facts.push_back({"--text", list_of(csv_.text_columns)});
  return facts;
}

std::uint64_t Dataset::stored_bytes() const {
  std::uint64_t bytes = 0;
  for (const File& file : files_) bytes += file.stored_bytes;
  return bytes;
}

std::string Dataset::column_named(const std::string& name, std::string_view asker) const {
  if (std::ranges::find(column_names_, name) != column_names_.end()) return name;
  std::vector<std::string> matches;
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const std::string& other : column_names_) {
    if (std::ranges::equal(name, other, {}, lower, lower)) matches.push_back(other);
  }
  if (matches.size() == 1) return matches.front();
  if (!matches.empty()) fail<InputError>("{}: `{}` could be any of the columns {}", asker, name, list_of(matches));
  fail<InputError>("{}: {} has no column `{}`; did you mean `{:.60}`?\n  its columns are {}", asker,
                   files_.size() == 1 ? files_.front().name : "the input", name,
                   nearest_name(name, column_names_).value_or(""), list_of(column_names_));
}

Scan::File Dataset::locate_columns(const File& file, std::span<const ColumnRequest> columns) {
  Scan::File located{file.name, file.source.get()};
  const std::vector<std::string>& names = file.column_names;
  for (const ColumnRequest& request : columns) {
    const auto found = std::ranges::find(names, request.name);
    located.positions.push_back(found == names.end() ? Scan::kAbsent : static_cast<int>(located.columns.size()));
    if (found == names.end()) continue;
    if (std::find(found + 1, names.end(), request.name) != names.end()) {
      fail<InputError>("{} has more than one column named `{}`", file.name, request.name);
    }
    located.columns.push_back({static_cast<int>(found - names.begin()), request.reading});
  }
  if (located.columns.empty()) {
    fail<InputError>("{} has no column `{}`, nor any other that is needed\n  its columns are {}", file.name,
                     columns.front().name, list_of(names));
  }
  return located;
}

void Dataset::warn_of_absent_columns(const Scan& scan, std::span<const ColumnRequest> columns) const {
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const auto lacks = [&](const Scan::File& file) { return file.positions[column] == Scan::kAbsent; };
    const std::int64_t count = std::ranges::count_if(scan.files_, lacks);
    if (count == 0) continue;
    warn_(text("column `{}` is read as null in {}{}, where it is missing", columns[column].name,
               std::ranges::find_if(scan.files_, lacks)->name,
               count == 1 ? "" : " and " + counted(count - 1, "other file")));
  }
}

Scan Dataset::scan(std::span<const ColumnRequest> columns) {
  Scan scan;
  for (const File& file : files_) scan.files_.push_back(locate_columns(file, columns));
  warn_of_absent_columns(scan, columns);
  std::vector<Source::Survey> surveys(files_.size());
  parallel_for_in_order(std::ssize(files_),
                        [&](std::int64_t at) { surveys[at] = files_[at].source->survey(scan.files_[at].columns); });
  for (const Source::Survey& survey : surveys) std::ranges::for_each(survey.warnings, warn_);

  for (std::size_t column = 0; column < columns.size(); ++column) {
    std::vector<Occurrence> occurrences;
    for (std::size_t at = 0; at < files_.size(); ++at) {
      Scan::File& file = scan.files_[at];
      const int position = file.positions[column];
      if (position != Scan::kAbsent) {
        occurrences.push_back({&file.name, &surveys[at].types[position], &file.columns[position]});
      }
    }
    ColumnType agreed = agree_on_type(columns[column], occurrences);
    scan.fields_.push_back(arrow::field(columns[column].name, agreed.type));
    scan.evidence_.push_back(std::move(agreed.evidence));
  }

  for (std::size_t file = 0; file < files_.size(); ++file) {
    for (std::size_t piece = 0; piece < surveys[file].piece_rows.size(); ++piece) {
      scan.pieces_.push_back({file, piece, scan.rows_, surveys[file].piece_rows[piece]});
      scan.rows_ += scan.pieces_.back().rows;
    }
  }
  scan.decoded_bytes_ = 2 * stored_bytes();
  return scan;
}

}  // namespace fanfold::table
