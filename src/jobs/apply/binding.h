#pragma once

#include <span>

#include "jobs/apply/call.h"
#include "jobs/apply/side_table.h"

namespace fanfold::jobs {

// Settles what a call owes to its tables: the columns that patterns stand for, what model files bind, the order of the
// columns at training, and the levels of factors. Throws InputError.
void bind_to_tables(Call& call, const table::Dataset& input, std::span<const SideTable> sides,
                    const ApplyOptions& options, std::size_t memory, const table::Warn& warn);

}  // namespace fanfold::jobs
