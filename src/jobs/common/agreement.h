#pragma once

#include <cstdint>
#include <span>

#include "base/job_facts.h"
#include "net/collectives.h"

// Steps by which ranks come to know the same. All ranks take them together.
namespace fanfold::jobs {

// Throws InputError on every rank, naming the first fact in which the lowest rank that does so differs from rank 0.
void require_same(net::Collectives& all, const JobFacts& facts);

// Replaces each number by its sum over the ranks.
void add_up(net::Collectives& all, std::span<std::int64_t> numbers);
std::int64_t sum_of(net::Collectives& all, std::int64_t own);

}  // namespace fanfold::jobs
