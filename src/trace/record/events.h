#pragma once

#include <cstdint>

#include "trace/record/trace_file.h"

// The path of an event, from fanfold_trace_record to its chunk.
namespace fanfold::trace {

// Null switches recording off.
void send_events_to(TraceFile* file);
TraceFile* current_file();

// `role` is a name of Names.
void set_thread_role(std::uint32_t role);

// For the child of a fork, whose only thread has a new id.
void forget_thread_id();

}  // namespace fanfold::trace
