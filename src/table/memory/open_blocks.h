#pragma once

#include <vector>

#include "table/memory/blocks.h"
#include "table/scan/dataset_file.h"

namespace fanfold::table {

// A table's blocks, as a dataset's files. With `holders`, whose ranks each have some of the blocks, all come to know
// all of them, and each can read its own. Throws InputError.
std::vector<DatasetFile> open_blocks(const Blocks& blocks, Crew* holders);

}  // namespace fanfold::table
