#pragma once

#include <cstddef>
#include <string>

#include "table/scan/source.h"

namespace fanfold::table {

// Reads a table whose columns are too many to decode side by side: a stripe of columns at a time into a spill file,
// and from there a batch of all the stripes at a time. Every stripe must come in batches of the same lengths, with no
// dictionaries. Throws InputError, starting with `failure`, if their numbers differ.
void read_in_stripes(std::size_t stripes, FunctionRef<void(std::size_t stripe, Source::Consume)> read_stripe,
                     const std::string& spill_folder, const std::string& failure, Source::Consume consume);

}  // namespace fanfold::table
