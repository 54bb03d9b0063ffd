#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace fanfold {

// The candidate with the fewest edits from `name`, however many that is. Letter case counts for little.
std::optional<std::string> nearest_name(std::string_view name, std::span<const std::string> candidates);

// The same, but only if it is close enough to be a slip of the keyboard.
std::optional<std::string> similar_name(std::string_view name, std::span<const std::string> candidates);

}  // namespace fanfold
