#pragma once

#include "capi/team.h"

namespace fanfold::capi {

// Checks each rank's model, and that the ranks' slices cover the state. It is a collective, which throws InputError on
// all ranks or on none. Only the leader gets the slices.
Team::Slices check_layout(Team& team, const fanfold_model* model, const fanfold_team* given);

}  // namespace fanfold::capi
