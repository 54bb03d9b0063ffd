#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fanfold::pool::volcano {

// A Kubernetes quantity (500m, 2Gi, 1G, 1e3) in the units of sched::Resources. CPUs and bytes are rounded up, as
// Kubernetes does, and other resources must be whole. Throws InputError, whose message names no place.
[[nodiscard]] std::int64_t parse_quantity(std::string_view resource, std::string_view written);

// A short spelling that parse_quantity() reads back exactly.
[[nodiscard]] std::string format_quantity(std::string_view resource, std::int64_t amount);

}  // namespace fanfold::pool::volcano
