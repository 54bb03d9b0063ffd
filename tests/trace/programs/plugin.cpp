// A library that traces itself, in C++11, for a program that knows nothing of tracing.
#include "fanfold/trace.h"

namespace {

const fanfold::trace::Name kLoaded("loaded");
const fanfold::trace::Scope kWhileLoaded(kLoaded);
const fanfold::trace::Name kWork("work", 0, "items");

}  // namespace

extern "C" [[gnu::visibility("default")]] void work(int items) {
  fanfold::trace::Scope scope(kWork);
  scope.close_with(items);
}
