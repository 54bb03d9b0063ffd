#include "jit/loop_kernel.h"

#include <array>
#include <bit>
#include <utility>

#include "base/error.h"

namespace fanfold::jit {
namespace {

template <int... kOps>
constexpr auto cell_functions(std::integer_sequence<int, kOps...> /*ops*/) {
  return std::array<LoopState::CellFunction, sizeof...(kOps)>{
      [](double a, double b) { return cell_meaning(static_cast<CellOp>(kOps), a, b, 0.0); }...};
}

constexpr auto kCellFunctions = cell_functions(std::make_integer_sequence<int, kCellOpCount>());

}  // namespace

std::string LoopKernel::key() const {
  std::string key = text("loop {} ", variables);
  for (const bool is_column : has_one_column) key += is_column ? 'c' : 'm';
  for (const Step& step : steps) {
    key += text(";{} {} {} {} {:x}", static_cast<int>(step.does), static_cast<int>(step.cell), step.number, step.label,
                std::bit_cast<std::uint64_t>(step.constant));
    for (const int input : step.inputs) key += text(" {}", input);
  }
  return key;
}

void run_loop(fusion::KernelFunction loop, LoopState& state) {
  state.cell_functions = kCellFunctions.data();
  loop(nullptr, nullptr, nullptr, 0, 0, 0, reinterpret_cast<double*>(&state));
}

}  // namespace fanfold::jit
