#include "fusion/signature.h"

#include <algorithm>
#include <bit>

#include "fusion/kernel.h"

namespace fanfold::fusion {

std::uint8_t sparsity_class(const Matrix& matrix) {
  if (!matrix.is_sparse()) return 0;
  const auto cells_per_entry = static_cast<std::uint64_t>(matrix.size() / std::max<Index>(1, matrix.entries()));
  return static_cast<std::uint8_t>(std::max(1, (static_cast<int>(std::bit_width(cells_per_entry)) - 1) / 2));
}

SignatureReader::SignatureReader(const ir::Region& region) : facts_(region.inputs) {
  for (const ir::Instruction& instruction : region.instructions) {
    has_diag_ |= instruction.op->form == Form::diag;
    for (const ir::Operand& input : instruction.inputs) {
      const bool is_computed = !input.is_constant() && input.variable >= region.inputs.size();
      has_product_chain_ |= is_computed && instruction.op->form == Form::product &&
                            region.instructions[input.variable - region.inputs.size()].op->form == Form::product;
    }
  }
}

void SignatureReader::read(std::span<Value* const> inputs, Signature& signature, std::vector<Index>& symbols) const {
  // A size that equals a steady one is fixed too, or the planner could not tell that they match.
  const auto bit = [](Index count) { return count <= kWidestFixed ? std::uint64_t{1} << count : 0; };
  // Over this many cells, a kernel for each width saves more than it costs, even if the widths keep changing.
  constexpr Index kPaysForCompiling = Index{1} << 22;
  std::uint64_t fixed = bit(1);
  signature.sparsity_classes.clear();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]->is(Kind::matrix)) continue;
    if (facts_[i].steady_rows) fixed |= bit(inputs[i]->matrix().rows());
    if (facts_[i].steady_cols) fixed |= bit(inputs[i]->matrix().cols());
    if (!inputs[i]->matrix().is_sparse()) {
      if (inputs[i]->matrix().size() >= kPaysForCompiling) fixed = ~std::uint64_t{1};
      continue;
    }
    signature.sparsity_classes.resize(inputs.size());
    signature.sparsity_classes[i] = sparsity_class(inputs[i]->matrix());
  }

  symbols.clear();
  signature.magnitudes.clear();
  const auto size_of = [&](Index count) {
    if ((fixed & bit(count)) != 0) return Size::fixed(count);
    for (std::size_t number = 0; number < symbols.size(); ++number) {
      if (symbols[number] == count) return Size::symbol(number);
    }
    symbols.push_back(count);
    const bool matters =
        has_product_chain_ || !signature.sparsity_classes.empty() || (has_diag_ && count >= kLargeSize);
    signature.magnitudes.push_back(matters ? std::bit_width<std::uint64_t>(count) : 0);
    return Size::symbol(symbols.size() - 1);
  };

  signature.inputs.resize(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Value& input = *inputs[i];
    if (input.is(Kind::matrix) && input.matrix().size() > 0) {
      const Size rows = size_of(input.matrix().rows());
      signature.inputs[i] = Shape::matrix(rows, size_of(input.matrix().cols()));
    } else {
      signature.inputs[i] = {input.is_number() ? Shape::Is::number : Shape::Is::other};
    }
  }
}

}  // namespace fanfold::fusion
