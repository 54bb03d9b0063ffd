#include "tasks/pollers/decision.h"

#include "fanfold/trace.h"

namespace fanfold::tasks {
namespace {

const trace::Name kPollers("pollers");
const trace::Name kMore("pollers: more");
const trace::Name kFewer("pollers: fewer");
const trace::Name kSame("pollers: same");
const trace::Name kDryRun("pollers: dry run");

}  // namespace

void decide_pollers(ResizableSemaphore& permits, int proposed, bool is_dry_run) {
  const int current = permits.limit();
  if (is_dry_run) {
    kDryRun.point(proposed);
  } else if (proposed == current) {
    kSame.point(proposed);
  } else {
    (proposed > current ? kMore : kFewer).point(proposed);
    permits.set_limit(proposed);
    trace_pollers(proposed);
  }
}

void trace_pollers(int count) { kPollers.count(count); }

}  // namespace fanfold::tasks
