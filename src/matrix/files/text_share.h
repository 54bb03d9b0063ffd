#pragma once

#include <span>
#include <string>
#include <vector>

#include "matrix/files/text_file.h"
#include "matrix/sparse/storage.h"
#include "matrix/split/ranks.h"

// What the readers need to share one input among ranks. All of it is collective.
namespace fanfold::files {

// One rank's lines of a matrix in text files: an even share of all their bytes. The ranks' shares follow one another.
// A file is cut only between lines of data, which are those that are neither blank nor start with `%`.
struct TextShare {
  // The files must be plain ones.
  TextShare(split::Ranks& all, std::span<const std::string> paths);

  split::Ranks& ranks;
  std::vector<TextFile> slices;
  // The input up to the end of its first line of data, on every rank. Empty if there is no such line.
  TextFile head;
  bool holds_head = false;  // whether that line is among this rank's
  std::string last_path;
};

// Runs `work`, which must not be collective, on each rank. If it throws InputError on any, every rank throws that of
// the lowest, so that the first bad line is the one reported.
void with_first_error(split::Ranks& ranks, FunctionRef<void()> work);

// As sparse::from_triples, from triples that any rank may have read. `has_repeats` is set on all ranks alike.
Matrix from_shared_triples(split::Ranks& ranks, Index rows, Index cols, std::vector<sparse::Triple> triples,
                           bool* has_repeats = nullptr);

// The sum of what the ranks before this one give, and of what all give.
struct RunningTotal {
  RunningTotal(split::Ranks& ranks, Index own);

  Index before = 0;
  Index all = 0;
};

}  // namespace fanfold::files
