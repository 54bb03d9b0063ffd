#pragma once

namespace fanfold::net {

// A hash of the layers' sources and of how they were compiled, in hexadecimal. The program, the library and the Python
// module of one build have the same. The build writes its definition.
const char* source_digest();

}  // namespace fanfold::net
