#include "jit/arithmetic.h"

#include <array>

namespace fanfold::jit {
namespace {

// The number type that makes cell_meaning emit code: a vector, or a literal that has yet to meet one.
struct Lanes {
  Lanes(const Emitter& owner, Code vector) : emitter(&owner), code(vector) {}
  Lanes(double number) : literal(number) {}
  [[nodiscard]] Code in(const Emitter& owner) const { return code != nullptr ? code : owner.constant(literal); }

  const Emitter* emitter = nullptr;
  Code code = nullptr;
  double literal = 0;
};

struct Mask {
  const Emitter& emitter;
  Code code;
};

const Emitter& emitter_of(const Lanes& a, const Lanes& b) { return a.emitter != nullptr ? *a.emitter : *b.emitter; }

Lanes arithmetic(LLVMOpcode opcode, const Lanes& a, const Lanes& b) {
  const Emitter& emitter = emitter_of(a, b);
  return {emitter, LLVMBuildBinOp(emitter.builder(), opcode, a.in(emitter), b.in(emitter), "")};
}

Mask compare(LLVMRealPredicate predicate, const Lanes& a, const Lanes& b) {
  const Emitter& emitter = emitter_of(a, b);
  return {emitter, LLVMBuildFCmp(emitter.builder(), predicate, a.in(emitter), b.in(emitter), "")};
}

Lanes intrinsic(std::string_view name, const Lanes& a) { return {*a.emitter, a.emitter->intrinsic(name, {a.code})}; }
Lanes sleef(std::string_view name, const Lanes& a) { return {*a.emitter, a.emitter->sleef(name, {a.code})}; }

Lanes operator+(const Lanes& a, const Lanes& b) { return arithmetic(LLVMFAdd, a, b); }
Lanes operator-(const Lanes& a, const Lanes& b) { return arithmetic(LLVMFSub, a, b); }
Lanes operator*(const Lanes& a, const Lanes& b) { return arithmetic(LLVMFMul, a, b); }
Lanes operator/(const Lanes& a, const Lanes& b) { return arithmetic(LLVMFDiv, a, b); }
Lanes operator-(const Lanes& a) { return {*a.emitter, LLVMBuildFNeg(a.emitter->builder(), a.code, "")}; }

Mask operator<(const Lanes& a, const Lanes& b) { return compare(LLVMRealOLT, a, b); }
Mask operator<=(const Lanes& a, const Lanes& b) { return compare(LLVMRealOLE, a, b); }
Mask operator>(const Lanes& a, const Lanes& b) { return compare(LLVMRealOGT, a, b); }
Mask operator>=(const Lanes& a, const Lanes& b) { return compare(LLVMRealOGE, a, b); }
Mask operator==(const Lanes& a, const Lanes& b) { return compare(LLVMRealOEQ, a, b); }
Mask operator!=(const Lanes& a, const Lanes& b) { return compare(LLVMRealUNE, a, b); }
Mask is_nan(const Lanes& a) { return compare(LLVMRealUNO, a, a); }
Mask operator&&(const Mask& a, const Mask& b) {
  return {a.emitter, LLVMBuildAnd(a.emitter.builder(), a.code, b.code, "")};
}
Mask operator||(const Mask& a, const Mask& b) {
  return {a.emitter, LLVMBuildOr(a.emitter.builder(), a.code, b.code, "")};
}

Lanes select(const Mask& condition, const Lanes& yes, const Lanes& no) {
  const Emitter& emitter = condition.emitter;
  return {emitter, LLVMBuildSelect(emitter.builder(), condition.code, yes.in(emitter), no.in(emitter), "")};
}

Lanes minimum(const Lanes& a, const Lanes& b) {
  return {*a.emitter, a.emitter->intrinsic("llvm.minimum", {a.code, b.code})};
}
Lanes maximum(const Lanes& a, const Lanes& b) {
  return {*a.emitter, a.emitter->intrinsic("llvm.maximum", {a.code, b.code})};
}
Lanes fabs(const Lanes& a) { return intrinsic("llvm.fabs", a); }
Lanes sqrt(const Lanes& a) { return intrinsic("llvm.sqrt", a); }
Lanes floor(const Lanes& a) { return intrinsic("llvm.floor", a); }
Lanes ceil(const Lanes& a) { return intrinsic("llvm.ceil", a); }
Lanes trunc(const Lanes& a) { return intrinsic("llvm.trunc", a); }

Lanes pow(const Lanes& a, const Lanes& b) { return {*a.emitter, a.emitter->sleef("pow", {a.code, b.code})}; }
Lanes exp(const Lanes& a) { return sleef("exp", a); }
Lanes log(const Lanes& a) { return sleef("log", a); }
Lanes sin(const Lanes& a) { return sleef("sin", a); }
Lanes cos(const Lanes& a) { return sleef("cos", a); }
Lanes tan(const Lanes& a) { return sleef("tan", a); }
Lanes asin(const Lanes& a) { return sleef("asin", a); }
Lanes acos(const Lanes& a) { return sleef("acos", a); }
Lanes atan(const Lanes& a) { return sleef("atan", a); }
Lanes sinh(const Lanes& a) { return sleef("sinh", a); }
Lanes cosh(const Lanes& a) { return sleef("cosh", a); }
Lanes tanh(const Lanes& a) { return sleef("tanh", a); }

}  // namespace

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
