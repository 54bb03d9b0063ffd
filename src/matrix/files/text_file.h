#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "matrix/matrix.h"

// Text files in memory, and their lines. Whatever is wrong with one is an InputError that names it.
namespace fanfold::files {

struct TextFile {
  std::string path;
  std::string content;  // without a byte order mark
  // The content may be only some of the file's lines.
  Index lines_before = 0;
  bool starts_file = true;
  bool ends_file = true;
};

TextFile read_text_file(const std::string& path);
// Bytes [begin, end) of a plain file, which are whole lines.
TextFile read_text_slice(const std::string& path, std::uint64_t begin, std::uint64_t end);

// A cursor over a file's lines. The file must outlive it.
class Lines {
 public:
  explicit Lines(const TextFile& file) : path_(&file.path), rest_(file.content), number_(file.lines_before) {}

  // Moves to the next line, if there is one.
  bool next();
  // The same, past blank lines.
  bool next_filled();
  // Without its line break.
  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  // Leaves out the blank lines at the end.
  void drop_final_blanks();
  // Moves past the next `bytes` or so, and returns a cursor over those lines alone.
  Lines take_chunk(std::size_t bytes);

  template <class... Args>
  [[noreturn]] void reject(fmt::format_string<Args...> pattern, Args&&... arguments) const {
    fail<InputError>("{}:{}: {}", *path_, number_, text(pattern, std::forward<Args>(arguments)...));
  }

 private:
  const std::string* path_;
  std::string_view rest_;
  std::string_view line_;
  Index number_;
};

}  // namespace fanfold::files
