#include "jit/emitter.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace fanfold::jit {
namespace {

void add_attribute(Code function, std::string_view name, std::uint64_t value = 0) {
  LLVMContextRef context = LLVMGetModuleContext(LLVMGetGlobalParent(function));
  const unsigned kind = LLVMGetEnumAttributeKindForName(name.data(), name.size());
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, LLVMCreateEnumAttribute(context, kind, value));
}

Code aligned_to_cell(Code access) {
  LLVMSetAlignment(access, alignof(double));
  return access;
}

}  // namespace

Emitter::Emitter(LLVMModuleRef module, const std::string& name, Vectors vectors)
    : vectors_(std::move(vectors)),
      module_(module),
      context_(LLVMGetModuleContext(module)),
      builder_(LLVMCreateBuilderInContext(context_)),
      prologue_(LLVMCreateBuilderInContext(context_)),
      index_type_(LLVMInt64TypeInContext(context_)),
      cell_type_(LLVMDoubleTypeInContext(context_)),
      vector_type_(LLVMVectorType(cell_type_, vectors_.lanes)),
      pointer_type_(LLVMPointerTypeInContext(context_, 0)) {
  std::array parameters{pointer_type_, pointer_type_, pointer_type_, index_type_,
                        index_type_,   index_type_,   pointer_type_};
  function_ = LLVMAddFunction(
      module, name.c_str(), LLVMFunctionType(LLVMVoidTypeInContext(context_), parameters.data(), parameters.size(), 0));
  add_attribute(function_, "nounwind");
  LLVMPositionBuilderAtEnd(prologue_, LLVMAppendBasicBlockInContext(context_, function_, ""));
  LLVMBasicBlockRef start = LLVMAppendBasicBlockInContext(context_, function_, "");
  LLVMPositionBuilderBefore(prologue_, LLVMBuildBr(prologue_, start));
  LLVMPositionBuilderAtEnd(builder_, start);
}

Emitter::~Emitter() {
  LLVMDisposeBuilder(builder_);
  LLVMDisposeBuilder(prologue_);
}

void Emitter::finish() { LLVMBuildRetVoid(builder_); }

Code Emitter::pointer_in(unsigned parameter, int number) const {
  Code offset = index(number);
  Code address = LLVMBuildGEP2(prologue_, pointer_type_, LLVMGetParam(function_, parameter), &offset, 1, "");
  return LLVMBuildLoad2(prologue_, pointer_type_, address, "");
}

Code Emitter::index(Index value) const { return LLVMConstInt(index_type_, value, 1); }

Code Emitter::plus(Code a, Code b) const { return LLVMBuildNSWAdd(builder_, a, b, ""); }

Code Emitter::times(Code a, Code b) const { return LLVMBuildNSWMul(builder_, a, b, ""); }

Code Emitter::at(Code pointer, Code offset) const {
  return LLVMBuildInBoundsGEP2(builder_, cell_type_, pointer, &offset, 1, "");
}

Code Emitter::loop(Code first, Code limit, Index step, FunctionRef<void(Code)> body) {
  LLVMBasicBlockRef before = LLVMGetInsertBlock(builder_);
  LLVMBasicBlockRef head = LLVMAppendBasicBlockInContext(context_, function_, "");
  LLVMBasicBlockRef inside = LLVMAppendBasicBlockInContext(context_, function_, "");
  LLVMBasicBlockRef after = LLVMAppendBasicBlockInContext(context_, function_, "");
  LLVMBuildBr(builder_, head);

  LLVMPositionBuilderAtEnd(builder_, head);
  Code counter = LLVMBuildPhi(builder_, index_type_, "");
  LLVMAddIncoming(counter, &first, &before, 1);
  LLVMBuildCondBr(builder_, LLVMBuildICmp(builder_, LLVMIntSLT, counter, limit, ""), inside, after);

  LLVMPositionBuilderAtEnd(builder_, inside);
  body(counter);
  Code next = plus(counter, step);
  LLVMBasicBlockRef last = LLVMGetInsertBlock(builder_);
  LLVMAddIncoming(counter, &next, &last, 1);
  LLVMBuildBr(builder_, head);

  LLVMPositionBuilderAtEnd(builder_, after);
  return counter;
}

void Emitter::side_by_side(int count, FunctionRef<void(int)> stretch) {
  LLVMBasicBlockRef block = LLVMGetInsertBlock(builder_);
  Code before = LLVMGetLastInstruction(block);
  std::vector<std::vector<Code>> backwards(count);
  for (int number = 0; number < count; ++number) {
    stretch(number);
    if (LLVMGetInsertBlock(builder_) != block) bug("a stretch with a branch cannot go side by side with others");
    for (Code last = LLVMGetLastInstruction(block); last != before; last = LLVMGetLastInstruction(block)) {
      LLVMInstructionRemoveFromParent(last);
      backwards[number].push_back(last);
    }
  }
  while (!std::ranges::all_of(backwards, &std::vector<Code>::empty)) {
    for (std::vector<Code>& left : backwards) {
      if (left.empty()) continue;
      LLVMInsertIntoBuilder(builder_, left.back());
      left.pop_back();
    }
  }
}

Code Emitter::local(Index vectors) const {
  return LLVMBuildAlloca(prologue_, vectors == 1 ? vector_type_ : LLVMArrayType2(vector_type_, vectors), "");
}

Code Emitter::constant(double value) const {
  std::vector<Code> cells(lanes(), LLVMConstReal(cell_type_, value));
  return LLVMConstVector(cells.data(), lanes());
}

Code Emitter::load(Code pointer, int cells) const {
  return aligned_to_cell(
      LLVMBuildLoad2(builder_, cells == 0 ? vector_type_ : LLVMVectorType(cell_type_, cells), pointer, ""));
}

Code Emitter::load_cell(Code pointer) const { return LLVMBuildLoad2(builder_, cell_type_, pointer, ""); }

void Emitter::store(Code value, Code pointer) const { aligned_to_cell(LLVMBuildStore(builder_, value, pointer)); }

Code Emitter::splat(Code cell) const {
  Code first = LLVMBuildInsertElement(builder_, LLVMGetPoison(vector_type_), cell, index(0), "");
  return shuffle(first, first, std::vector<int>(lanes(), 0));
}

Code Emitter::lane(Code vector, int number) const {
  return LLVMBuildExtractElement(builder_, vector, index(number), "");
}

Code Emitter::from_lanes(std::span<const Code> cells) const {
  Code vector = LLVMGetPoison(vector_type_);
  for (int i = 0; i < lanes(); ++i) vector = LLVMBuildInsertElement(builder_, vector, cells[i], index(i), "");
  return vector;
}

Code Emitter::shuffle(Code a, Code b, std::span<const int> picks) const {
  std::vector<Code> mask;
  for (const int pick : picks) mask.push_back(LLVMConstInt(LLVMInt32TypeInContext(context_), pick, 0));
  return LLVMBuildShuffleVector(builder_, a, b, LLVMConstVector(mask.data(), mask.size()), "");
}

Code Emitter::lanes_below(Code first, Code limit) const {
  std::vector<Code> numbers(lanes());
  for (int i = 0; i < lanes(); ++i) numbers[i] = LLVMConstReal(cell_type_, i);
  Code left = splat(LLVMBuildSIToFP(builder_, LLVMBuildSub(builder_, limit, first, ""), cell_type_, ""));
  return LLVMBuildFCmp(builder_, LLVMRealOLT, LLVMConstVector(numbers.data(), lanes()), left, "");
}

Code Emitter::smaller(Code a, Code b) const {
  return LLVMBuildSelect(builder_, LLVMBuildICmp(builder_, LLVMIntSLT, a, b, ""), a, b, "");
}

Code Emitter::call(Code function, std::vector<Code> arguments) const {
  return LLVMBuildCall2(builder_, LLVMGlobalGetValueType(function), function, arguments.data(), arguments.size(), "");
}

Code Emitter::intrinsic(std::string_view name, std::initializer_list<Code> arguments) const {
  LLVMTypeRef overload = vector_type_;
  return call(LLVMGetIntrinsicDeclaration(module_, LLVMLookupIntrinsicID(name.data(), name.size()), &overload, 1),
              arguments);
}

Code Emitter::sleef(std::string_view function, std::initializer_list<Code> arguments) const {
  // u10 is the variant that is within 1.0 ULP.
  const std::string name = text("Sleef_{}d{}_u10{}", function, lanes(), vectors_.sleef_suffix);
  Code declared = LLVMGetNamedFunction(module_, name.c_str());
  if (declared == nullptr) {
    std::vector<LLVMTypeRef> parameters(arguments.size(), vector_type_);
    declared =
        LLVMAddFunction(module_, name.c_str(), LLVMFunctionType(vector_type_, parameters.data(), parameters.size(), 0));
    add_attribute(declared, "memory");  // with no bits set: it touches none
    for (const std::string_view attribute : {"nounwind", "willreturn", "nonlazybind"})
      add_attribute(declared, attribute);
  }
  return call(declared, arguments);
}

}  // namespace fanfold::jit
