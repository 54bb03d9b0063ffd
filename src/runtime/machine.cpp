#include "runtime/machine.h"

#include "runtime/interpreter.h"

namespace fanfold::runtime {

Machine::Machine(const Executable& executable, Context& context, Limits limits)
    : interpreter_(std::make_unique<Interpreter>(executable.bytecode(), context, limits)) {}

Machine::~Machine() = default;

std::span<Value> Machine::run(std::span<Value> arguments) { return interpreter_->run(arguments); }

}  // namespace fanfold::runtime
