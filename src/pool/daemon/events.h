#pragma once

#include "fanfold/trace.h"

// What the daemon traces. The parameter is a job's id, except for the first three.
namespace fanfold::pool::events {

inline const trace::Name kCycle("cycle");
inline const trace::Name kStore("store");
inline const trace::Name kLiveTasks("live tasks");

inline const trace::Name kSubmit("submit");
inline const trace::Name kAdmit("admit");
inline const trace::Name kPromise("promise task");
inline const trace::Name kStart("start task");
inline const trace::Name kEvict("evict task");
inline const trace::Name kPreemptFor("evict for");
inline const trace::Name kEnd("task ended");
inline const trace::Name kCancel("cancel");
inline const trace::Name kFinish("finish");

}  // namespace fanfold::pool::events
