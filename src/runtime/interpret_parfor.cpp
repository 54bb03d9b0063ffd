// The interpreter's part in parallel loops: as the one that meets a loop, and as one that runs its iterations.
#include <algorithm>

#include "base/control_scope.h"
#include "ir/parfor.h"
#include "matrix/convert.h"
#include "matrix/sparse/csr.h"
#include "runtime/parfor.h"

namespace fanfold::runtime {

Interpreter::Interpreter(const Interpreter& outer, Context& context, Worker& worker)
    : Interpreter(outer.bytecode_, context, outer.limits_) {
  worker_ = &worker;
  nesting_ = outer.nesting_ + 1;
}

bool Interpreter::run_in_parallel(const Code& code) {
  if (!team_) team_ = std::make_unique<Team>(*this);
  const auto state = [&](std::size_t i) { return frame_[code.inputs[i]].integer(); };
  return team_->run(*code.loop, state(0), state(1), state(2));
}

Value* Interpreter::enter_loop_of(const Interpreter& outer) {
  stop_ = job_control().stop;
  outer_calls_ = outer.calls();
  regions_.set_traced(outer.regions_.is_traced());
  prepared_on_entry_ = preparation_time();
  began_ = outer.began_ + outer.preparation_time() - prepared_on_entry_;
  enter(*outer.activations_.back().routine, nullptr);
  return frame_;
}

Value* Interpreter::enter_function_of(const ParallelLoop& loop, std::size_t calls) {
  outer_calls_ = calls;
  enter(bytecode_.routines[loop.function - bytecode_.program.functions.data()], nullptr);
  return frame_;
}

void Interpreter::run_body(const ParallelLoop& loop, Value*& frame) {
  loop_ = &loop;
  try {
    interpret(loop.body);
  } catch (...) {
    throw unwind();
  }
  frame = frame_;
}

Clock::duration Interpreter::leave_loop(const ParallelLoop& loop) {
  if (!activations_.empty()) {
    for (const Register slot : loop.touched) frame_[slot].reset();
    activations_.clear();
  }
  return preparation_time() - prepared_on_entry_;
}

void Interpreter::update_part(const Code& code) {
  using Sharing = SharedVariables::Sharing;
  const bool adds = code.op == &ir::add_to_part_operator();
  if (context_.ranks != nullptr && try_update_on_ranks(gather(code), adds, context_)) return release(code);
  PartUpdate update = checked_update(gather(code), adds, context_);
  release(code);
  Worker* const worker = worker_of_frame();
  switch (worker != nullptr ? worker->variables().sharing_of(code.left) : Sharing::none) {
    case Sharing::none: update_own(frame_[code.left], update, context_); break;
    case Sharing::in_place: worker->update_in_place(code.left, frame_[code.left], update); break;
    case Sharing::in_order: worker->record({Deed::Is::update, code.left, std::move(update)}); break;
  }
}

void Interpreter::read_column(const Code& code) {
  const Worker* const worker = worker_of_frame();
  const Value* const columns = worker != nullptr ? worker->variables().columns_of(code.left) : nullptr;
  const Value& position = at(code.inputs[3]);
  const Index column = columns != nullptr && position.is_number() ? truncate(position.number()) : 0;
  if (column < 1 || column > columns->matrix().rows()) return read_part(code);

  const Matrix& laid_out = columns->matrix();
  const Index length = laid_out.cols();
  Matrix result = Matrix::uninitialized(length, 1);
  if (laid_out.is_sparse()) {
    sparse::expand_rows(laid_out.csr(), length, column - 1, column, result.mutable_data());
  } else {
    std::copy_n(laid_out.data() + ((column - 1) * length), length, result.mutable_data());
  }
  release(code);
  frame_[code.result] = std::move(result);
}

void Interpreter::read_part(const Code& code) {
  const Value& target = at(code.left);
  if (worker_ == nullptr || !target.is(Kind::matrix) || !target.matrix().is_split()) return apply(code, context_);
  Matrix part = worker_->read_piece(target.matrix(), checked_part(gather(code), context_));
  release(code);
  if (!code.outputs.empty()) frame_[code.result] = std::move(part);
}

void Interpreter::use_file(const Code& code) {
  const bool writes = code.op->results == 0;
  if (worker_ == nullptr || !(writes || worker_->must_read_in_turn())) return apply(code, context_);
  Context& of_job = worker_->wait_for_turn();
  std::optional<Value> result = worker_->use_file_at_root(*code.op, gather(code));
  if (!result) return apply(code, of_job);
  release(code);
  if (!code.outputs.empty()) frame_[code.result] = std::move(*result);
}

}  // namespace fanfold::runtime
