#pragma once

#include <vector>

#include "jit/emitter.h"

namespace fanfold::jit {

// The positions (rows or columns) that one iteration of a loop covers: a lane each, in one or more vectors called
// parts. Several parts give the CPU independent work to overlap.
//
// In the tail of a loop, lanes past the end repeat the last position. They read and write what its own lane does, so
// nothing is touched out of bounds, and only reductions have to leave them out.
class Batch {
 public:
  // Emits `body` twice, for whole batches of `parts` vectors and for the tail, to cover positions [first, limit).
  static void cover(Emitter& emitter, Code first, Code limit, int parts, FunctionRef<void(const Batch&)> body);

  [[nodiscard]] int parts() const { return parts_; }

  // From and to an array with one cell per position.
  [[nodiscard]] Code load(Code array, int part) const;
  void store(Code vector, Code array, int part) const;

  // From and to a row-major matrix with a row per position, as a vector per column.
  [[nodiscard]] std::vector<Code> load_rows(Code matrix, int width, int part) const;
  void store_rows(const std::vector<Code>& columns, Code matrix, int part) const;

  // `updated` in the lanes that have a position of their own, and `old` in the others.
  [[nodiscard]] Code where_inside(Code updated, Code old) const;

 private:
  Batch(const Emitter& emitter, Code first, int parts) : emitter_(emitter), first_(first), parts_(parts) {}
  [[nodiscard]] Code address(Code matrix, int width, int part, int lane) const;

  const Emitter& emitter_;
  Code first_;
  int parts_;
  std::vector<Code> tail_positions_;
  Code tail_mask_ = nullptr;
};

}  // namespace fanfold::jit
