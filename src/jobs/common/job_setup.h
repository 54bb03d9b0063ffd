#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fanfold/table_job.h"
#include "table/scan/dataset.h"

// The steps with which the jobs that shuffle a table begin and end.
namespace fanfold::jobs {

// Throws InputError unless there is one input and one output, and they allow for --resume if that is set.
void check_input_and_output(const TableJobOptions& options, bool reads_memory);
std::string fact_of_output(const TableJobOptions& options);

// Of `rows` if there are any, and otherwise of `paths`.
std::unique_ptr<table::Dataset> open_dataset(std::span<const std::string> paths, const MemoryTable* rows,
                                             const table::ScanOptions& options, const table::Warn& warn);

// Throws InputError if the output would replace an input, and warns if it would become one.
void check_apart(const table::Dataset& dataset, const TableJobOptions& options, const table::Warn& warn);

// The names as the files spell them. Throws InputError, starting with `asker`, for one that is unknown or repeated.
std::vector<std::string> columns_named(const table::Dataset& dataset, std::span<const std::string> names,
                                       std::string_view asker);

// For CSV columns that are not read as their use suggests, which nothing in the output would reveal. An order that
// depends on a guess throws InputError.
void warn_if_key_may_be_text(const table::Scan& scan, std::size_t column, const table::Warn& warn);
void warn_if_ordered_as_text(const table::Scan& scan, std::size_t column, std::string_view asker,
                             const table::Warn& warn);

// A list as the value of a JobFact.
std::string fact_of(std::span<const std::string> items);

// A finished job's counts, in the form that Destination keeps for a resumed job that finds nothing left to do.
std::string summary_of(std::initializer_list<std::int64_t> counts);
void read_summary(const std::string& summary, std::initializer_list<std::int64_t*> counts);

}  // namespace fanfold::jobs
