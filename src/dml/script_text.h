#pragma once

#include <string>
#include <string_view>

namespace fanfold::dml {

// Stands where a script's bytes were not valid in its encoding.
inline constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

// A script's bytes as valid UTF-8, with no byte order mark and with "\n" for every kind of line end.
// UTF-16 is recognised by its byte order mark.
std::string normalize_text(std::string_view bytes);

}  // namespace fanfold::dml
