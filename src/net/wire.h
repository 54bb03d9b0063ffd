#pragma once

#include "base/wire.h"
#include "net/transport.h"

// base/wire.h, for the messages of a transport.
namespace fanfold::net {

using fanfold::malformed;
using fanfold::Plain;
using fanfold::view_of;
using fanfold::WireWriter;

class WireReader : public fanfold::WireReader {
 public:
  using fanfold::WireReader::WireReader;
  explicit WireReader(const Event& event) : WireReader(view_of(event.message), event.peer) {}
};

}  // namespace fanfold::net
