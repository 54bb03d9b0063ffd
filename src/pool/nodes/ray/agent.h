#pragma once

#include <string>

namespace fanfold::pool {

// Runs the launches of one Ray node, for the actor that started this process: requests come on standard input, and
// reports go to standard output. Returns at the end of the input. The tasks die with this process, so that none can run
// on a node that Ray has given up. Records and logs go in `folder`.
void serve_as_agent(const std::string& folder, const std::string& node_address);

}  // namespace fanfold::pool
