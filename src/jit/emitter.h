#pragma once

#include <llvm-c/Core.h>

#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "matrix/matrix.h"

namespace fanfold::jit {

// A value in the code being generated.
using Code = LLVMValueRef;

// The SIMD that kernels use. The defaults exist on every 64-bit CPU.
struct Vectors {
  int lanes = 2;
  std::string sleef_suffix;  // empty lets SLEEF choose as the program runs
};

// Writes one function of type KernelFunction, in terms of indices, pointers to doubles and vectors of doubles.
class Emitter {
 public:
  Emitter(LLVMModuleRef module, const std::string& name, Vectors vectors);
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  ~Emitter();

  void finish();

  [[nodiscard]] LLVMBuilderRef builder() const { return builder_; }
  [[nodiscard]] int lanes() const { return vectors_.lanes; }

  // The function's parameters.
  [[nodiscard]] Code operand(int number) const { return pointer_in(0, number); }
  [[nodiscard]] Code output(int number) const { return pointer_in(1, number); }
  [[nodiscard]] Code literal(int number) const { return splat(load_cell(at(LLVMGetParam(function_, 2), number))); }
  [[nodiscard]] Code begin() const { return LLVMGetParam(function_, 3); }
  [[nodiscard]] Code end() const { return LLVMGetParam(function_, 4); }
  [[nodiscard]] Code width() const { return LLVMGetParam(function_, 5); }
  [[nodiscard]] Code scratch() const { return LLVMGetParam(function_, 6); }

  [[nodiscard]] Code index(Index value) const;
  [[nodiscard]] Code plus(Code a, Code b) const;
  [[nodiscard]] Code plus(Code a, Index b) const { return plus(a, index(b)); }
  [[nodiscard]] Code times(Code a, Code b) const;
  [[nodiscard]] Code times(Code a, Index b) const { return times(a, index(b)); }
  [[nodiscard]] Code at(Code pointer, Code offset) const;
  [[nodiscard]] Code at(Code pointer, Index offset) const { return at(pointer, index(offset)); }

  // Emits `body` once, to run for first, first + step, ... while below `limit`. Returns the index that ends it.
  Code loop(Code first, Code limit, Index step, FunctionRef<void(Code)> body);
  // Emits `count` independent stretches without branches, an instruction of each in turn. The CPU looks too few
  // instructions ahead to overlap long chains, such as exp's, that come one after the other.
  void side_by_side(int count, FunctionRef<void(int)> stretch);
  // Room for vectors on the stack. A single one ends up in a register.
  [[nodiscard]] Code local(Index vectors = 1) const;

  [[nodiscard]] Code constant(double value) const;
  // `cells` doubles, or by default a whole vector.
  [[nodiscard]] Code load(Code pointer, int cells = 0) const;
  [[nodiscard]] Code load_cell(Code pointer) const;
  // Stores a double or a vector of any length.
  void store(Code value, Code pointer) const;
  [[nodiscard]] Code splat(Code cell) const;
  [[nodiscard]] Code lane(Code vector, int number) const;
  [[nodiscard]] Code from_lanes(std::span<const Code> cells) const;
  // Picks lanes by number from `a` followed by `b`.
  [[nodiscard]] Code shuffle(Code a, Code b, std::span<const int> picks) const;
  // Which lanes of first, first + 1, ... are below `limit`.
  [[nodiscard]] Code lanes_below(Code first, Code limit) const;
  [[nodiscard]] Code smaller(Code a, Code b) const;

  // Both take and give vectors.
  [[nodiscard]] Code intrinsic(std::string_view name, std::initializer_list<Code> arguments) const;
  [[nodiscard]] Code sleef(std::string_view function, std::initializer_list<Code> arguments) const;

 private:
  [[nodiscard]] Code pointer_in(unsigned parameter, int number) const;
  [[nodiscard]] Code call(Code function, std::vector<Code> arguments) const;

  Vectors vectors_;
  LLVMModuleRef module_;
  LLVMContextRef context_;
  LLVMBuilderRef builder_;
  LLVMBuilderRef prologue_;  // in the entry block, where locals and the parameters' pointers go
  LLVMTypeRef index_type_;
  LLVMTypeRef cell_type_;
  LLVMTypeRef vector_type_;
  LLVMTypeRef pointer_type_;
  Code function_;
};

}  // namespace fanfold::jit
