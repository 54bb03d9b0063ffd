#pragma once

#include "matrix/value.h"
#include "net/wire.h"

// Values in messages. One arrives with the same bits and in the same storage, on which later results may depend.
namespace fanfold::runtime::spread {

// Needs a value with no split matrix in it.
void put_value(net::WireWriter& out, const Value& value);
Value get_value(net::WireReader& in);

}  // namespace fanfold::runtime::spread
