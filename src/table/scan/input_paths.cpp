#include "table/scan/input_paths.h"

#include <glob.h>

#include <algorithm>
#include <filesystem>

#include "base/counted.h"
#include "base/error.h"
#include "base/suggest.h"
#include "table/file_format.h"
#include "table/scan/input_file.h"

namespace fanfold::table {
namespace {

namespace fs = std::filesystem;

bool is_bookkeeping(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || (name.starts_with('_') && !FolderValue::of(name));
}

// Some writers give their Parquet files no extension.
bool is_table(const fs::path& path) {
  if (FileKind::of(path.native()).format) return true;
  std::error_code ignored;
  return !path.has_extension() && fs::is_regular_file(path, ignored) && starts_like_binary_table(path);
}

std::vector<std::string> tables_in(const std::string& folder, const Warn& warn) {
  std::vector<std::string> tables;
  std::vector<std::string> others;
  std::error_code error;
  fs::recursive_directory_iterator at(folder, fs::directory_options::follow_directory_symlink, error);
  for (; !error && at != fs::recursive_directory_iterator(); at.increment(error)) {
    if (is_bookkeeping(at->path())) {
      at.disable_recursion_pending();
    } else if (at->is_directory(error)) {
      continue;
    } else if (error) {
      fail<InputError>("cannot read `{}`: {}", at->path().native(), error.message());
    } else {
      (is_table(at->path()) ? tables : others).push_back(at->path());
    }
  }
  if (error) fail<InputError>("cannot read `{}`: {}", folder, error.message());
  if (tables.empty()) fail<InputError>("folder `{}` holds no Parquet, CSV, TSV or Arrow files", folder);
  if (!others.empty()) {
    warn(text("skipped {} in `{}` not named as Parquet, CSV, TSV or Arrow, such as `{}`",
              counted(std::ssize(others), "file"), folder, std::ranges::min(others)));
  }
  std::ranges::sort(tables);
  for (const char* log : {"_delta_log", "metadata/version-hint.text"}) {
    if (!fs::exists(fs::path(folder) / log, error)) continue;
    warn(text("`{}` in `{}` is not read, so rows that the table has since deleted or replaced are read too", log,
              folder));
  }
  return tables;
}

// `named` is the folder that the user spelled out, which `file` is below.
std::vector<FolderValue> folder_values(const fs::path& file, const fs::path& named) {
  const auto depth_named = std::ranges::count_if(named, [](const fs::path& part) { return !part.empty(); });
  std::vector<FolderValue> values;
  std::int64_t depth = 0;
  for (const fs::path& folder : file.parent_path()) {
    const bool was_named = ++depth <= depth_named;
    if (std::optional<FolderValue> value = FolderValue::of(folder.native())) {
      std::erase_if(values, [&](const FolderValue& outer) { return outer.column == value->column; });
      values.push_back(std::move(*value));
    } else if (was_named) {
      // What lies above a table's own folder is not about its rows.
      values.clear();
    }
  }
  return values;
}

std::vector<std::string> matches_of(const std::string& pattern) {
  // To glob(), ** is the same as *, which would miss the files at other depths.
  if (pattern.find("**") != std::string::npos) {
    fail<InputError>("`**` in `{}` is not supported; name the folder to read the tables at any depth below it",
                     pattern);
  }
  glob_t found{};
  const int status = glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<std::string> matches;
  if (status == 0) matches.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  // `out/*` is not meant to match `_SUCCESS`.
  std::erase_if(matches, [&](const std::string& match) {
    return is_bookkeeping(match) && !FileKind::of(match).format && !is_bookkeeping(pattern);
  });
  if (matches.empty()) fail<InputError>("no file matches `{}`", pattern);
  std::ranges::sort(matches);
  return matches;
}

[[noreturn]] void no_such_file(const fs::path& path) {
  if (path.native().find("://") != std::string::npos) {
    fail<InputError>("cannot read `{}`: only local files can be read", path.native());
  }
  std::vector<std::string> neighbours;
  std::error_code error;
  fs::directory_iterator at(path.has_parent_path() ? path.parent_path() : ".", error);
  for (; !error && at != fs::directory_iterator(); at.increment(error)) neighbours.push_back(at->path().filename());
  const auto similar = similar_name(path.filename().native(), neighbours);
  fail<InputError>("cannot read `{}`: no such file or folder{}", path.native(),
                   similar ? text("; did you mean `{}`?", (path.parent_path() / *similar).native()) : "");
}

}  // namespace

std::vector<InputPath> expand_inputs(std::span<const std::string> inputs, const Warn& warn) {
  if (inputs.empty()) fail<InputError>("no input was given");
  if (std::ranges::count(inputs, "-") > 1) fail<InputError>("standard input (`-`) can be read only once");
  std::vector<InputPath> files;
  std::error_code error;
  const auto is_folder = [&](const std::string& path) { return path != "-" && fs::is_directory(path, error); };
  const auto add = [&](const std::string& path, const fs::path& named) {
    for (const std::string& file : is_folder(path) ? tables_in(path, warn) : std::vector{path}) {
      files.push_back({file, folder_values(file, named)});
    }
  };
  for (const std::string& input : inputs) {
    // Opening a path that cannot even be examined will say why.
    if (input == "-" || fs::exists(input, error) || error) {
      add(input, is_folder(input) ? fs::path(input) : fs::path(input).parent_path());
    } else if (const std::size_t wildcard = input.find_first_of("*?["); wildcard != std::string::npos) {
      for (const std::string& match : matches_of(input)) add(match, fs::path(input.substr(0, wildcard)).parent_path());
    } else {
      no_such_file(input);
    }
  }
  return files;
}

}  // namespace fanfold::table
