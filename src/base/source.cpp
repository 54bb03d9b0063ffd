#include "base/source.h"

#include <algorithm>

#include "base/error.h"
#include "base/printable.h"

namespace fanfold {
namespace {

// Generated scripts can be one enormous line; this much is shown on each side of the place.
constexpr std::size_t kContextBytes = 100;

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

std::size_t count_characters(std::string_view bytes) {
  return bytes.size() - std::ranges::count_if(bytes, continues_character);
}

struct Line {
  std::size_t number;
  std::string_view before;  // up to the span's first byte
  std::string_view after;   // from that byte on
};

Line line_of(const SourceSpan& span) {
  const std::string_view all = span.file->text;
  const std::string_view before = all.substr(0, span.begin);
  const std::string_view after = all.substr(before.size());
  return {static_cast<std::size_t>(std::ranges::count(before, '\n')) + 1, before.substr(before.rfind('\n') + 1),
          after.substr(0, after.find_first_of("\r\n"))};
}

// A tab is one space, so that the underline can be counted out.
std::string excerpt(std::string_view bytes) {
  std::string spaced(bytes);
  std::ranges::replace(spaced, '\t', ' ');
  return printable(spaced);
}

}  // namespace

std::int64_t line_number_of(const SourceSpan& span) {
  return span.file ? static_cast<std::int64_t>(line_of(span).number) : 0;
}

std::string position_of(const SourceSpan& span) {
  if (!span.file) return "<generated>";
  const Line line = line_of(span);
  return text("{}:{}:{}", printable(span.file->name), line.number, count_characters(line.before) + 1);
}

std::string render_diagnostic(const SourceSpan& span, std::string_view message, std::string_view help) {
  std::string rendered = text("{}: error: {}", position_of(span), printable_message(message));
  if (span.file) {
    const Line line = line_of(span);
    std::size_t skipped = line.before.size() - std::min(line.before.size(), kContextBytes);
    while (skipped < line.before.size() && continues_character(line.before[skipped])) ++skipped;
    std::size_t kept = std::min(line.after.size(), kContextBytes);
    while (kept < line.after.size() && continues_character(line.after[kept])) ++kept;

    const std::string before = (skipped > 0 ? "..." : "") + excerpt(line.before.substr(skipped));
    const std::string_view after = line.after.substr(0, kept);
    const std::string number = std::to_string(line.number);
    const std::size_t marked =
        std::max<std::size_t>(1, count_characters(excerpt(after.substr(0, span.end - span.begin))));
    rendered += text("\n  {} | {}{}{}", number, before, excerpt(after), kept < line.after.size() ? "..." : "");
    rendered += text("\n  {:{}} | {:{}}{}", "", number.size(), "", count_characters(before), std::string(marked, '^'));
  }
  if (!help.empty()) rendered += text("\n  help: {}", printable_message(help));
  return rendered;
}

}  // namespace fanfold
