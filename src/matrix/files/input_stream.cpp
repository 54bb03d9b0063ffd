#include "matrix/files/input_stream.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/control_scope.h"
#include "base/error.h"
#include "base/suggest.h"

namespace fanfold::files {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> names_in(const fs::path& folder, std::error_code& error) {
  std::vector<std::string> names;
  for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    names.push_back(at->path().filename());
  }
  return names;
}

[[noreturn]] void cannot_read(const std::string& path, int cause) {
  std::error_code ignored;
  const fs::path whole(path);
  const auto siblings = names_in(whole.has_parent_path() ? whole.parent_path() : ".", ignored);
  const auto near = cause == ENOENT ? similar_name(whole.filename().string(), siblings) : std::nullopt;
  fail<InputError>("cannot read `{}`: {}{}", path, std::generic_category().message(cause),
                   near ? text("; did you mean `{}`?", (whole.parent_path() / *near).string()) : "");
}

// Puts part-2 before part-10.
std::string natural_key(std::string_view name) {
  constexpr std::size_t kWidestNumber = 20;
  std::string key;
  while (!name.empty()) {
    const std::string_view digits = name.substr(0, name.find_first_not_of("0123456789"));
    key += digits.empty() ? std::string(1, name.front()) : text("{:0>{}}", digits, kWidestNumber);
    name.remove_prefix(std::max<std::size_t>(1, digits.size()));
  }
  return key;
}

std::FILE* open_to_read(const std::string& path) {
  if (path.find('\0') != std::string::npos) cannot_read(path, EINVAL);
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  if (file == nullptr) cannot_read(path, errno);
  return file;
}

}  // namespace

InputStream::InputStream(std::string path) : path_(std::move(path)), file_(open_to_read(path_)) {}

std::size_t InputStream::read(std::span<char> bytes) {
  throw_if_cancelled();
  const std::size_t count = std::fread(bytes.data(), 1, bytes.size(), file_);
  if (std::ferror(file_) != 0) cannot_read(path_, errno);
  return count;
}

void InputStream::seek(std::uint64_t offset) {
  if (fseeko(file_, static_cast<off_t>(offset), SEEK_SET) != 0) cannot_read(path_, errno);
}

std::uint64_t InputStream::position() const { return ftello(file_); }

std::optional<std::uint64_t> InputStream::size() const {
  std::error_code no_size;
  const std::uint64_t size = fs::file_size(path_, no_size);
  return no_size ? std::nullopt : std::optional(size);
}

std::vector<std::string> part_paths(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::vector<std::string> names = names_in(path, error);
  if (error) cannot_read(path, error.value());
  std::erase_if(
      names, [](const auto& name) { return name.starts_with('.') || name.starts_with('_') || name.ends_with(".mtd"); });
  if (names.empty()) fail<InputError>("the folder `{}` holds no part files", path);
  std::ranges::sort(names, {}, [](const std::string& name) { return std::pair(natural_key(name), name); });
  for (std::string& name : names) name = fs::path(path) / name;
  return names;
}

}  // namespace fanfold::files
