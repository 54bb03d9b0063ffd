#pragma once

#include <string>
#include <vector>

#include "base/cell_guard.h"
#include "trace/report/metrics.h"
#include "trace/report/text_writer.h"

// The tables of Melissa-DA's timing library, with its columns first.
namespace fanfold::trace {

// For each process, a name of its own such as `PREFIX.runner.3.csv` or `PREFIX.runner-restart1.3.csv`.
std::vector<std::string> csv_names(const Trace& trace, std::string_view prefix);

void write_regions(const Analysis& analysis, std::size_t process, CellGuard guard, Sink sink);
// Those of all processes in one table, with columns to tell them apart.
void write_all_regions(const Analysis& analysis, CellGuard guard, Sink sink);

void write_events(const Process& process, Sink sink);
// What the codes in write_events() stand for.
void write_event_codes(const Trace& trace, CellGuard guard, Sink sink);

}  // namespace fanfold::trace
