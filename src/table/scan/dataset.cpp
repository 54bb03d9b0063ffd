#include "table/scan/dataset.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "base/error.h"
#include "fanfold/trace.h"
#include "table/memory/open_blocks.h"
#include "table/scan/open_files.h"

namespace fanfold::table {
namespace {

const trace::Name kOpen("open input");

// A warning without the names, cells and numbers that set it apart from others of its kind.
std::string kind_of(std::string_view warning) {
  std::string kind;
  bool is_quoted = false;
  for (const char letter : warning) {
    if (letter == '`') is_quoted = !is_quoted;
    if (!is_quoted && (letter < '0' || letter > '9')) kind += letter;
  }
  return kind;
}

// Thousands of files tend to have the same to warn of, and a second scan repeats the first.
Warn without_repeats(Warn warn) {
  constexpr std::size_t kMostOfAKind = 10;
  using Given = std::map<std::string, std::set<std::string>>;
  return [warn = std::move(warn), given = std::make_shared<Given>()](const std::string& warning) {
    std::set<std::string>& alike = (*given)[kind_of(warning)];
    if (alike.size() == kMostOfAKind || !alike.insert(warning).second) return;
    warn(alike.size() == kMostOfAKind ? warning + " (no more such warnings are shown)" : warning);
  };
}

std::string in_full(std::span<const std::string> words) {
  std::string list;
  for (const std::string& word : words) list += text("{}{:?}", list.empty() ? "" : ", ", word);
  return list;
}

}  // namespace

JobFacts facts_of(const CsvOptions& csv) {
  constexpr std::array kDateOrders{"", "dmy", "mdy", "ymd"};
  JobFacts facts;
  const auto letter = [](char chosen) { return std::string(chosen == 0 ? 0 : 1, chosen); };
  facts.push_back({"--delimiter", letter(csv.delimiter)});
  facts.push_back({"the decimal mark", letter(csv.decimal_mark)});
  facts.push_back({"--date-order", kDateOrders.at(static_cast<std::size_t>(csv.date_order))});
  facts.push_back({"--encoding", csv.encoding});
  facts.push_back({"--skip-lines", std::to_string(csv.skip_lines)});
  facts.push_back({"--null", csv.nulls ? in_full(*csv.nulls) : "NA and its kin"});
  facts.push_back({"--text", in_full(csv.text_columns)});
  return facts;
}

Dataset::Dataset(std::span<const std::string> inputs, const ScanOptions& options, Warn warn)
    : csv_(options.csv),
      crew_(options.crew),
      spool_(std::make_unique<Spool>(options.spill_folder, options.memory)),
      warn_(without_repeats(std::move(warn))) {
  const trace::Scope opening(kOpen);
  files_ = open_files(expand_inputs(inputs, warn_), *spool_, csv_, warn_, crew_);
  const std::string first_name = files_.front().name;
  std::erase_if(files_,
                [](const DatasetFile& file) { return file.column_names->empty() && file.folder_values.empty(); });
  if (files_.empty()) fail<InputError>("{} is empty: it has no header to name its columns", first_name);
  settle_names();
}

Dataset::Dataset(const Blocks& blocks, const ScanOptions& options, Warn warn)
    : crew_(options.crew), warn_(without_repeats(std::move(warn))) {
  const trace::Scope opening(kOpen);
  files_ = open_blocks(blocks, options.ranks_are_apart ? crew_ : nullptr);
  settle_names();
}

void Dataset::settle_names() {
  std::set<std::vector<std::string>*> lists;
  for (const DatasetFile& file : files_) {
    if (lists.insert(file.column_names.get()).second) names_.add_file(*file.column_names);
    std::vector<std::string> in_folders;
    for (const FolderValue& folder : file.folder_values) in_folders.push_back(folder.column);
    names_.add_file(in_folders);
  }
  names_.settle(warn_);
  for (std::vector<std::string>* list : lists) {
    for (std::string& name : *list) name = names_.of(name);
  }
  for (DatasetFile& file : files_) {
    for (FolderValue& folder : file.folder_values) folder.column = names_.of(folder.column);
  }
  for (std::string& name : csv_.text_columns) name = column_named(name, "--text");
}

Dataset::~Dataset() = default;

std::string Dataset::column_named(const std::string& name, std::string_view asker) const {
  return names_.find(name, asker, files_.size() == 1 ? files_.front().name : "the input");
}

JobFacts Dataset::facts() const {
  JobFacts facts{{"the number of input files", std::to_string(files_.size())}};
  for (const DatasetFile& file : files_) {
    std::error_code ignored;
    const std::string path = std::filesystem::absolute(file.path, ignored).lexically_normal();
    // A pipe's path differs from run to run.
    const bool is_named = file.path != "-" && std::filesystem::is_regular_file(path, ignored);
    facts.push_back({is_named ? text("the input `{}`", path) : text("input {}", facts.size()), file.identity});
    // Which folders count depends on how the file was named.
    for (const FolderValue& folder : file.folder_values) facts.back().value += text(", under `{}`", folder.column);
  }
  std::ranges::move(facts_of(csv_), std::back_inserter(facts));
  return facts;
}

std::uint64_t Dataset::stored_bytes() const {
  std::uint64_t bytes = 0;
  for (const DatasetFile& file : files_) bytes += file.stored_bytes;
  return bytes;
}

void Dataset::require_apart_from(const std::string& output) const {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!fs::exists(output, ignored)) return;
  for (const DatasetFile& file : files_) {
    if (file.path == "-" || !fs::is_regular_file(file.path, ignored)) continue;
    // Replacing a folder loses a link in it, as well as a file that is linked to from elsewhere.
    for (fs::path path : {fs::absolute(file.path, ignored).lexically_normal(), fs::canonical(file.path, ignored)}) {
      for (; path.has_relative_path(); path = path.parent_path()) {
        if (!fs::equivalent(path, output, ignored)) continue;
        fail<InputError>("the output `{}` would replace the input {}; write it elsewhere", output, file.name);
      }
    }
  }
}

Scan Dataset::scan(std::span<const ColumnRequest> columns) const {
  const trace::Scope opening(kOpen);
  return {files_, columns, csv_, warn_, crew_};
}

}  // namespace fanfold::table
