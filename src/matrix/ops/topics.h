#pragma once

#include <array>
#include <utility>
#include <vector>

#include "matrix/operator.h"

// The operator table, in one part per file of this folder. Each file ends with the entries for what it implements.
namespace fanfold::ops {

using Table = std::vector<Operator>;

Table algebra_operators();
Table bitwise_operators();
Table cast_operators();
Table cell_operators();
Table console_operators();
Table distinct_operators();
Table distribution_operators();
Table factorization_operators();
Table file_operators();
Table generator_operators();
Table index_operators();
Table list_operators();
Table pairing_operators();
Table part_operators();
Table reduce_operators();
Table running_operators();
Table sampling_operators();
Table selection_operators();
Table shape_operators();
Table smoothing_operators();
Table spread_operators();
Table statistics_operators();
Table tabulation_operators();

inline constexpr std::array kTopics{
    algebra_operators,  bitwise_operators,      cast_operators,          cell_operators,  console_operators,
    distinct_operators, distribution_operators, factorization_operators, file_operators,  generator_operators,
    index_operators,    list_operators,         pairing_operators,       part_operators,  reduce_operators,
    running_operators,  sampling_operators,     selection_operators,     shape_operators, smoothing_operators,
    spread_operators,   statistics_operators,   tabulation_operators,
};

// The entry, with what becomes of its split arguments.
inline Operator on_ranks(OnRanks way, Operator entry) {
  entry.on_ranks = way;
  return entry;
}
inline Operator ungathered(Operator entry) { return on_ranks(OnRanks::as_they_are, std::move(entry)); }
inline Operator row_by_row(Operator entry) { return on_ranks(OnRanks::row_by_row, std::move(entry)); }

// The fallback of a parameter that may be left out and has no default.
inline Value omitted() { return {}; }
inline Value integer(std::int64_t value) { return Value(value); }

}  // namespace fanfold::ops
