#pragma once

#include "trace/record/recording.h"

// This library has no recorder of its own. It defines recording.h's functions by those of libfanfold_trace, which the
// user's program may link too.
namespace fanfold::capi {

// Those of the recording that this library has started, if one is under way.
trace::Settings present_recording();

}  // namespace fanfold::capi
