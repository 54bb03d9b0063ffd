#pragma once

#include <span>
#include <vector>

#include "dml/compile.h"
#include "fanfold/program.h"

namespace fanfold::jobs {

// A function's results for its caller, moved from `values`. They share no memory with arguments or with one another.
// Throws JobError for one that cannot be handed over.
std::vector<Datum> results_for_caller(const dml::Signature& signature, std::span<Value> values,
                                      std::span<const CallOptions::Storage> storage, bool has_sparse_argument);

}  // namespace fanfold::jobs
