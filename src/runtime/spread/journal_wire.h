#pragma once

#include "net/wire.h"
#include "runtime/sequencer.h"

// The journal of a task that runs on another rank than the loop's root. It is a series of pages, which hold all that
// the task did and refer to nothing but the loop's slots.
namespace fanfold::runtime::spread {

enum class Page : std::uint8_t {
  parts,  // deeds that set cells of in-place results to what they hold now, and that need not wait for their turn
  deeds,
  file,  // the operands of a `write`, as a list. The task waits to hear how it went
  last,  // the error that ended the task, if any, and then deeds
};

void put_deed(net::WireWriter& out, const Deed& deed);
// Whether it suits the loop is for SharedVariables::admits to say.
Deed get_deed(net::WireReader& in);

}  // namespace fanfold::runtime::spread
