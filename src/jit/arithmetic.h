#pragma once

#include <span>

#include "jit/emitter.h"
#include "matrix/cell_meaning.h"

// The cell operators and reductions as vector code.
namespace fanfold::jit {

Code emit_cell(const Emitter& emitter, CellOp op, std::span<const Code> operands);
// a * b + c, in one rounding where the CPU can. Only matrix products use it, as BLAS does.
Code emit_multiply_add(const Emitter& emitter, Code a, Code b, Code c);

Code emit_reduction_step(const Emitter& emitter, Reduction reduction, Code a, Code b);
// Reduces vectors, lane by lane, to one.
Code emit_reduction(const Emitter& emitter, Reduction reduction, std::span<const Code> vectors);
// Reduces the lanes of a vector, and leaves the result in all of them.
Code emit_lane_reduction(const Emitter& emitter, Reduction reduction, Code vector);

}  // namespace fanfold::jit
