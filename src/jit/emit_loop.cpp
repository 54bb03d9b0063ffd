#include "jit/emit_loop.h"

#include <array>
#include <cstddef>
#include <map>

#include "jit/arithmetic.h"

namespace fanfold::jit {
namespace {

using Step = LoopKernel::Step;

// Passes over rows have versions of their own, which round differently.
bool is_library_function(CellOp op) { return op == CellOp::power || (op >= CellOp::exp && op <= CellOp::tanh); }

class LoopEmitter {
 public:
  LoopEmitter(const LoopKernel& kernel, Emitter& emitter)
      : kernel_(kernel),
        emitter_(emitter),
        builder_(emitter.builder()),
        function_(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder_))),
        context_(LLVMGetTypeContext(LLVMTypeOf(function_))),
        integer_(LLVMInt64TypeInContext(context_)),
        real_(LLVMDoubleTypeInContext(context_)),
        pointer_(LLVMTypeOf(emitter.scratch())),
        end_(new_block()) {}

  void emit() {
    read_state();
    for (const Step& step : kernel_.steps) values_.push_back(emit(step));
    LLVMPositionBuilderAtEnd(builder_, end_);
    emitter_.store(load(integer_, turns_left_), field(emitter_.scratch(), offsetof(LoopState, turns_left)));
  }

 private:
  struct Grid {
    Code cells;
    Code rows;
    Code cols;
    Code writable_rows;
  };

  // Once, so that no write to a cell can make LLVM read it again.
  void read_state() {
    Code state = emitter_.scratch();
    turns_left_ = LLVMBuildAlloca(builder_, integer_, "");
    for (int i = 0; i < kernel_.variables; ++i) variables_.push_back(LLVMBuildAlloca(builder_, real_, ""));
    emitter_.store(load(integer_, field(state, offsetof(LoopState, turns_left))), turns_left_);
    cell_functions_ = load(pointer_, field(state, offsetof(LoopState, cell_functions)));
    saved_ = load(pointer_, field(state, offsetof(LoopState, variables)));
    for (int i = 0; i < kernel_.variables; ++i) emitter_.store(load(real_, emitter_.at(saved_, i)), variables_[i]);

    Code matrix = load(pointer_, field(state, offsetof(LoopState, matrices)));
    for (const bool is_column : kernel_.has_one_column) {
      grids_.push_back({load(pointer_, field(matrix, offsetof(LoopMatrix, cells))),
                        load(integer_, field(matrix, offsetof(LoopMatrix, rows))),
                        is_column ? emitter_.index(1) : load(integer_, field(matrix, offsetof(LoopMatrix, cols))),
                        load(integer_, field(matrix, offsetof(LoopMatrix, writable_rows)))});
      matrix = field(matrix, sizeof(LoopMatrix));
    }
  }

  // The step's value, if it has one.
  Code emit(const Step& step) {
    switch (step.does) {
      case Step::Does::constant: return LLVMConstReal(real_, step.constant);
      case Step::Does::get: return load(real_, variables_[step.number]);
      case Step::Does::cell: return is_library_function(step.cell) ? call_library(step) : compute(step);
      case Step::Does::rows: return LLVMBuildSIToFP(builder_, grids_[step.number].rows, real_, "");
      case Step::Does::cols: return LLVMBuildSIToFP(builder_, grids_[step.number].cols, real_, "");
      case Step::Does::read: return load(real_, locate(step, grids_[step.number].rows));
      case Step::Does::write: emitter_.store(input(step, 2), locate(step, grids_[step.number].writable_rows)); break;
      case Step::Does::set: emitter_.store(input(step, 0), variables_[step.number]); break;
      case Step::Does::save:
        emitter_.store(load(real_, variables_[step.number]), emitter_.at(saved_, step.number));
        break;
      case Step::Does::label: LLVMPositionBuilderAtEnd(builder_, block_of(step.label)); break;
      case Step::Does::jump: LLVMBuildBr(builder_, block_of(step.label)); break;
      case Step::Does::jump_unless: jump_unless(is_true(input(step, 0)), step.label); break;
      case Step::Does::require: require(is_true(input(step, 0)), step.label); break;
      case Step::Does::spend_turn: spend_turn(step); break;
      case Step::Does::leave:
        emitter_.store(emitter_.index(step.number), field(emitter_.scratch(), offsetof(LoopState, exit)));
        LLVMBuildBr(builder_, end_);
        break;
    }
    return nullptr;
  }

  [[nodiscard]] Code compute(const Step& step) const {
    std::vector<Code> operands;
    for (const int operand : step.inputs) operands.push_back(emitter_.from_lanes(std::array{values_[operand]}));
    return emitter_.lane(emit_cell(emitter_, step.cell, operands), 0);
  }

  // Through a pointer, so that it is the interpreter's very function, and LLVM cannot put its own in its place.
  [[nodiscard]] Code call_library(const Step& step) const {
    std::array parameters{real_, real_};
    std::array arguments{input(step, 0), values_[step.inputs.back()]};
    Code function =
        load(pointer_, field(cell_functions_, static_cast<int>(step.cell) * sizeof(LoopState::CellFunction)));
    Code call = LLVMBuildCall2(builder_, LLVMFunctionType(real_, parameters.data(), parameters.size(), 0), function,
                               arguments.data(), arguments.size(), "");
    for (const std::string_view name : {"memory", "nounwind", "willreturn"}) {  // with no bits set: it touches none
      const unsigned kind = LLVMGetEnumAttributeKindForName(name.data(), name.size());
      LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, LLVMCreateEnumAttribute(context_, kind, 0));
    }
    return call;
  }

  Code locate(const Step& step, Code rows) {
    const auto offset = [&](Code position, Code count) {
      Code from_zero = emitter_.plus(LLVMBuildFPToSI(builder_, position, integer_, ""), -1);
      require(LLVMBuildICmp(builder_, LLVMIntULT, from_zero, count, ""), step.label);
      return from_zero;
    };
    const Grid& grid = grids_[step.number];
    Code row = offset(input(step, 0), rows);
    Code col = offset(input(step, 1), grid.cols);
    return emitter_.at(grid.cells, emitter_.plus(emitter_.times(row, grid.cols), col));
  }

  void spend_turn(const Step& step) {
    Code left = emitter_.plus(load(integer_, turns_left_), -1);
    emitter_.store(left, turns_left_);
    require(LLVMBuildICmp(builder_, LLVMIntSGT, left, emitter_.index(0), ""), step.label);
  }

  Code jump_unless(Code condition, int label) {
    LLVMBasicBlockRef next = new_block();
    Code branch = LLVMBuildCondBr(builder_, condition, next, block_of(label));
    LLVMPositionBuilderAtEnd(builder_, next);
    return branch;
  }

  void require(Code condition, int label) {
    constexpr std::string_view kWeights = "branch_weights";
    const auto weight = [&](int times) {
      return LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(context_), times, 0));
    };
    std::array odds{LLVMMDStringInContext2(context_, kWeights.data(), kWeights.size()), weight(100'000), weight(1)};
    LLVMSetMetadata(jump_unless(condition, label), LLVMGetMDKindIDInContext(context_, "prof", 4),
                    LLVMMetadataAsValue(context_, LLVMMDNodeInContext2(context_, odds.data(), odds.size())));
  }

  LLVMBasicBlockRef block_of(int label) {
    const auto [entry, is_new] = blocks_.try_emplace(label);
    if (is_new) entry->second = new_block();
    return entry->second;
  }

  [[nodiscard]] LLVMBasicBlockRef new_block() const { return LLVMAppendBasicBlockInContext(context_, function_, ""); }
  [[nodiscard]] Code input(const Step& step, std::size_t i) const { return values_[step.inputs[i]]; }
  [[nodiscard]] Code load(LLVMTypeRef type, Code pointer) const { return LLVMBuildLoad2(builder_, type, pointer, ""); }
  // Every field is as large as a double.
  [[nodiscard]] Code field(Code record, std::size_t offset) const {
    return emitter_.at(record, static_cast<Index>(offset / sizeof(double)));
  }
  [[nodiscard]] Code is_true(Code value) const {
    return LLVMBuildFCmp(builder_, LLVMRealUNE, value, LLVMConstReal(real_, 0), "");
  }

  const LoopKernel& kernel_;
  Emitter& emitter_;
  LLVMBuilderRef builder_;
  Code function_;
  LLVMContextRef context_;
  LLVMTypeRef integer_;
  LLVMTypeRef real_;
  LLVMTypeRef pointer_;
  LLVMBasicBlockRef end_;

  Code turns_left_ = nullptr;
  Code cell_functions_ = nullptr;
  Code saved_ = nullptr;
  std::vector<Code> variables_;
  std::vector<Grid> grids_;
  std::vector<Code> values_;  // by step
  std::map<int, LLVMBasicBlockRef> blocks_;
};

}  // namespace

void emit_loop(const LoopKernel& kernel, Emitter& emitter) { LoopEmitter(kernel, emitter).emit(); }

}  // namespace fanfold::jit
