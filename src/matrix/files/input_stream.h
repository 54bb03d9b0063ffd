#pragma once

#include <cstdint>
#include <cstdio>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace fanfold::files {

// A file or a pipe, read from start to end. Whatever goes wrong is an InputError that names it.
class InputStream {
 public:
  explicit InputStream(std::string path);
  InputStream(const InputStream&) = delete;
  InputStream& operator=(const InputStream&) = delete;
  ~InputStream() { std::fclose(file_); }

  // Fills `bytes` unless the file ends first, and returns how many it got.
  std::size_t read(std::span<char> bytes);
  // These two need a plain file.
  void seek(std::uint64_t offset);
  [[nodiscard]] std::uint64_t position() const;
  // A pipe has none.
  [[nodiscard]] std::optional<std::uint64_t> size() const;

 private:
  std::string path_;
  std::FILE* file_;
};

// The file, or a folder's files in the order of their names, but for hidden ones and markers such as _SUCCESS.
std::vector<std::string> part_paths(const std::string& path);

}  // namespace fanfold::files
