#pragma once

#include <string>
#include <string_view>

namespace fanfold::trace {

// Each byte that is not part of a UTF-8 character becomes `\xNN`, so that different names stay different.
std::string valid_text(std::string_view bytes);

}  // namespace fanfold::trace
