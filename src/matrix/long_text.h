#pragma once

#include <string>
#include <string_view>

// Strings whose length is up to a script. Both functions throw JobError for one that is too long.
namespace fanfold {

void require_text_length(double bytes);
void append_text(std::string& to, std::string_view more);

}  // namespace fanfold
