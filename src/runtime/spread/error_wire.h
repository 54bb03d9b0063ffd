#pragma once

#include <exception>

#include "net/wire.h"

// Errors in messages. One arrives as the same class, with its text, its place and its chain of calls.
namespace fanfold::runtime::spread {

// `error` may be null.
void put_error(net::WireWriter& out, std::exception_ptr error);
std::exception_ptr get_error(net::WireReader& in);

}  // namespace fanfold::runtime::spread
