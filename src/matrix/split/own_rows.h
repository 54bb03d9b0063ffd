#pragma once

#include <span>

#include "matrix/split/ranks.h"

namespace fanfold::split {

// While it lives, the calling thread works on one rank's rows of a matrix with `all` rows, as ordinary matrices that
// start at row 0. Sums by stripes, and choices between sparse and dense storage, are then made over all the ranks:
// every rank must come to the same ones.
class OwnRows {
 public:
  OwnRows(Ranks& among, Index all_rows) : ranks(among), all(all_rows) { active = this; }
  OwnRows(const OwnRows&) = delete;
  OwnRows& operator=(const OwnRows&) = delete;
  ~OwnRows() { active = nullptr; }

  static const OwnRows* current() { return active; }

  Ranks& ranks;
  const Index all;

 private:
  static constinit inline thread_local const OwnRows* active = nullptr;
};

// Within OwnRows these three speak of all ranks, and the last two are collective. Elsewhere they change nothing.
inline Index all_rows(Index own) { return OwnRows::current() != nullptr ? OwnRows::current()->all : own; }
inline Index total(Index own) { return OwnRows::current() != nullptr ? OwnRows::current()->ranks.sum(own) : own; }
void add_up(std::span<Index> counts);

}  // namespace fanfold::split
