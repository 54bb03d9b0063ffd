#pragma once

#include <string>
#include <string_view>

// Users' text on its way to people. Data never passes through here.
namespace fanfold {

// One line of UTF-8, with `\x1b` or `\u202e` for whatever would command a terminal, break a line or reverse it, and
// for bytes that are not UTF-8. A backslash stays, so a second pass changes nothing.
std::string printable(std::string_view bytes);

// The same, but tabs and newlines stay.
std::string printable_lines(std::string_view bytes);

// For an error, whose lines after the first are all indented. Text that it quotes thus cannot pass for another message.
std::string printable_message(std::string_view message);

// What a script printed, with "[label] " before each line. No final newline.
std::string labelled_lines(std::string_view label, std::string_view printed);

// For advice that may be pasted into a shell: in single quotes, unless it means the same without.
std::string shell_word(std::string_view word);

}  // namespace fanfold
