#pragma once

#include <span>

#include "matrix/matrix.h"
#include "shuffle/record.h"

namespace fanfold::jobs {

// A matrix with a row for each record: `cols` words of its payload from `first_word` on. Many rows use many threads.
Matrix gather_matrix(std::span<const shuffle::Record> records, std::size_t first_word, Index cols);

}  // namespace fanfold::jobs
