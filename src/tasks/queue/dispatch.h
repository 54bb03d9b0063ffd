#pragma once

#include "tasks/queue/ledger.h"

namespace fanfold::tasks {

// Answers as many parked polls as the source has tasks for, always at the runner that holds fewest for its slots.
void answer_polls(Ledger& ledger, Source& source, Time now);

// Gives the empty answer to polls that have been parked for so long.
void time_out_polls(Member& member, double seconds, Time now);

}  // namespace fanfold::tasks
