#pragma once

#include "jit/emitter.h"

namespace fanfold::jit {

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

inline const Emitter& emitter_of(const Lanes& a, const Lanes& b) {
  return a.emitter != nullptr ? *a.emitter : *b.emitter;
}

inline Lanes arithmetic(LLVMOpcode opcode, const Lanes& a, const Lanes& b) {
  const Emitter& emitter = emitter_of(a, b);
  return {emitter, LLVMBuildBinOp(emitter.builder(), opcode, a.in(emitter), b.in(emitter), "")};
}

inline Mask compare(LLVMRealPredicate predicate, const Lanes& a, const Lanes& b) {
  const Emitter& emitter = emitter_of(a, b);
  return {emitter, LLVMBuildFCmp(emitter.builder(), predicate, a.in(emitter), b.in(emitter), "")};
}

inline Lanes intrinsic(std::string_view name, const Lanes& a) {
  return {*a.emitter, a.emitter->intrinsic(name, {a.code})};
}
inline Lanes sleef(std::string_view name, const Lanes& a) { return {*a.emitter, a.emitter->sleef(name, {a.code})}; }

inline Lanes operator+(const Lanes& a, const Lanes& b) { return arithmetic(LLVMFAdd, a, b); }
inline Lanes operator-(const Lanes& a, const Lanes& b) { return arithmetic(LLVMFSub, a, b); }
inline Lanes operator*(const Lanes& a, const Lanes& b) { return arithmetic(LLVMFMul, a, b); }
inline Lanes operator/(const Lanes& a, const Lanes& b) { return arithmetic(LLVMFDiv, a, b); }
inline Lanes operator-(const Lanes& a) { return {*a.emitter, LLVMBuildFNeg(a.emitter->builder(), a.code, "")}; }

inline Mask operator<(const Lanes& a, const Lanes& b) { return compare(LLVMRealOLT, a, b); }
inline Mask operator<=(const Lanes& a, const Lanes& b) { return compare(LLVMRealOLE, a, b); }
inline Mask operator>(const Lanes& a, const Lanes& b) { return compare(LLVMRealOGT, a, b); }
inline Mask operator>=(const Lanes& a, const Lanes& b) { return compare(LLVMRealOGE, a, b); }
inline Mask operator==(const Lanes& a, const Lanes& b) { return compare(LLVMRealOEQ, a, b); }
inline Mask operator!=(const Lanes& a, const Lanes& b) { return compare(LLVMRealUNE, a, b); }
inline Mask is_nan(const Lanes& a) { return compare(LLVMRealUNO, a, a); }
inline Mask operator&&(const Mask& a, const Mask& b) {
  return {a.emitter, LLVMBuildAnd(a.emitter.builder(), a.code, b.code, "")};
}
inline Mask operator||(const Mask& a, const Mask& b) {
  return {a.emitter, LLVMBuildOr(a.emitter.builder(), a.code, b.code, "")};
}

inline Lanes select(const Mask& condition, const Lanes& yes, const Lanes& no) {
  const Emitter& emitter = condition.emitter;
  return {emitter, LLVMBuildSelect(emitter.builder(), condition.code, yes.in(emitter), no.in(emitter), "")};
}

inline Lanes minimum(const Lanes& a, const Lanes& b) {
  return {*a.emitter, a.emitter->intrinsic("llvm.minimum", {a.code, b.code})};
}
inline Lanes maximum(const Lanes& a, const Lanes& b) {
  return {*a.emitter, a.emitter->intrinsic("llvm.maximum", {a.code, b.code})};
}
inline Lanes fabs(const Lanes& a) { return intrinsic("llvm.fabs", a); }
inline Lanes sqrt(const Lanes& a) { return intrinsic("llvm.sqrt", a); }
inline Lanes floor(const Lanes& a) { return intrinsic("llvm.floor", a); }
inline Lanes ceil(const Lanes& a) { return intrinsic("llvm.ceil", a); }
inline Lanes trunc(const Lanes& a) { return intrinsic("llvm.trunc", a); }

inline Lanes pow(const Lanes& a, const Lanes& b) { return {*a.emitter, a.emitter->sleef("pow", {a.code, b.code})}; }
Lanes exp(const Lanes& x);
Lanes log(const Lanes& x);
inline Lanes sin(const Lanes& a) { return sleef("sin", a); }
inline Lanes cos(const Lanes& a) { return sleef("cos", a); }
inline Lanes tan(const Lanes& a) { return sleef("tan", a); }
inline Lanes asin(const Lanes& a) { return sleef("asin", a); }
inline Lanes acos(const Lanes& a) { return sleef("acos", a); }
inline Lanes atan(const Lanes& a) { return sleef("atan", a); }
inline Lanes sinh(const Lanes& a) { return sleef("sinh", a); }
inline Lanes cosh(const Lanes& a) { return sleef("cosh", a); }
inline Lanes tanh(const Lanes& a) { return sleef("tanh", a); }

}  // namespace fanfold::jit
