#include "jit/arithmetic.h"

#include <array>

#include "jit/lanes.h"

namespace fanfold::jit {

Code emit_cell(const Emitter& emitter, CellOp op, std::span<const Code> operands) {
  const auto operand = [&](std::size_t i) { return Lanes(emitter, operands[std::min(i, operands.size() - 1)]); };
  return cell_meaning(op, operand(0), operand(1), operand(2)).code;
}

Code emit_multiply_add(const Emitter& emitter, Code a, Code b, Code c) {
  return emitter.intrinsic("llvm.fmuladd", {a, b, c});
}

Code emit_reduction_step(const Emitter& emitter, Reduction reduction, Code a, Code b) {
  return emit_cell(emitter, reduction_step(reduction), std::array{a, b});
}

Code emit_reduction(const Emitter& emitter, Reduction reduction, std::span<const Code> vectors) {
  if (vectors.size() == 1) return vectors[0];
  Code left = emit_reduction(emitter, reduction, vectors.first(vectors.size() / 2));
  return emit_reduction_step(emitter, reduction, left,
                             emit_reduction(emitter, reduction, vectors.subspan(vectors.size() / 2)));
}

Code emit_lane_reduction(const Emitter& emitter, Reduction reduction, Code vector) {
  std::vector<int> partners(emitter.lanes());
  for (int distance = emitter.lanes() / 2; distance > 0; distance /= 2) {
    for (int lane = 0; lane < emitter.lanes(); ++lane) partners[lane] = lane ^ distance;
    vector = emit_reduction_step(emitter, reduction, vector, emitter.shuffle(vector, vector, partners));
  }
  return vector;
}

}  // namespace fanfold::jit
