#pragma once

#include "net/wire.h"
#include "runtime/sequencer.h"

// The journal of a task that runs on another rank than the loop's root. It is a series of pages, which hold all that
// the task did and refer to nothing but the loop's slots. A task that runs twice does the same twice, so deeds and uses
// of files are numbered, and each takes effect once.
namespace fanfold::runtime::spread {

enum class Page : std::uint8_t {
  parts,  // deeds that set cells of in-place results to what they hold now, and that need not wait for their turn
  deeds,  // the DeedCount before them, and deeds
  file,   // the number of this use, the operator's name, and its operands as a list. The task waits for the answer
  last,   // the error that ended the task, if any, and then the same as `deeds`
};

// Lines count apart, so that a task whose lines depend on the clock still has each of its results taken once.
struct DeedCount {
  std::int64_t& of(const Deed& deed) { return deed.is == Deed::Is::line ? lines : others; }

  std::int64_t lines = 0;
  std::int64_t others = 0;
};

inline net::WireWriter& put_page(net::WireWriter& out, Page page, std::string_view bytes) {
  return out.put(page).put_text(bytes);
}

void put_deed(net::WireWriter& out, const Deed& deed);
// Whether it suits the loop is for SharedVariables::admits to say.
Deed get_deed(net::WireReader& in);

}  // namespace fanfold::runtime::spread
