#pragma once

#include "fanfold/trace.h"

// What the state store records in a trace.
namespace fanfold::tasks::state_events {

inline const trace::Name kLocalHit("local hit");
inline const trace::Name kLocalMiss("local miss");
inline const trace::Name kPeerHit("peer hit");
inline const trace::Name kPeerMiss("peer miss");
inline const trace::Name kPeerBusy("peer busy");
inline const trace::Name kFolderLoad("folder load");
inline const trace::Name kPrefetchRequest("request: prefetch");
inline const trace::Name kPeerRequest("request: peer");
inline const trace::Name kDeleteRequest("request: delete");

inline const trace::Name kWaitForState("wait for state", FANFOLD_TRACE_WAITING);
inline const trace::Name kWaitForFolder("wait for folder", FANFOLD_TRACE_WAITING);
inline const trace::Name kTalkToService("talk to service");
inline const trace::Name kServiceLoop("service loop");
inline const trace::Name kHandlePrefetch("handle prefetch");
inline const trace::Name kHandlePeer("handle peer");
inline const trace::Name kHandleDelete("handle delete");

// Transfers overlap, and are matched by their size.
inline const trace::Name kFetchFromPeer("prefetch from peer", FANFOLD_TRACE_MATCHED, "bytes");
inline const trace::Name kSend("send state", FANFOLD_TRACE_MATCHED, "bytes");
inline const trace::Name kLoadFromFolder("load from folder", 0, "bytes");
inline const trace::Name kCopyToFolder("copy to folder", 0, "bytes");
inline const trace::Name kLoadFromSpill("load spilled state", 0, "bytes");
inline const trace::Name kSpill("spill state", 0, "bytes");
inline const trace::Name kDelete("delete state", 0, "bytes");

}  // namespace fanfold::tasks::state_events
