#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace fanfold {

struct SourceFile {
  std::string name;
  std::string text;
};

// Bytes [begin, end) of a script.
struct SourceSpan {
  std::shared_ptr<const SourceFile> file;
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

// Counts from 1, and is 0 if there is no file.
std::int64_t line_number_of(const SourceSpan& span);

// "fit.dml:4:20". Columns count characters, not bytes.
std::string position_of(const SourceSpan& span);

// The position and message, the underlined source line, and `help` if there is any. No final newline.
std::string render_diagnostic(const SourceSpan& span, std::string_view message, std::string_view help = {});

}  // namespace fanfold
