#pragma once

namespace fanfold::cli {

// Replaces this process with `fanfold-engine`. If it cannot, it says why and returns the exit status.
int become_engine(char** words);

}  // namespace fanfold::cli
