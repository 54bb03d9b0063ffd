#include <algorithm>
#include <map>

#include "base/error.h"
#include "jit/arithmetic.h"
#include "jit/batch.h"
#include "jit/cross_product.h"
#include "jit/layouts.h"

namespace fanfold::jit {
namespace {

using fusion::Kernel;
using Does = Kernel::Node::Does;
using Ending = Kernel::Output::Does;

// More chains than this would not fit in the registers.
constexpr int kSideBySide = 4;

// Each lane takes a row, so a node is a vector per column, and a row never has to be reduced across lanes.
class NarrowEmitter {
 public:
  NarrowEmitter(const Kernel& kernel, Emitter& emitter)
      : kernel_(kernel), emitter_(emitter), totals_(kernel.outputs.size()) {}

  void emit() {
    const int outputs = static_cast<int>(kernel_.outputs.size());
    for (int number = 0; number < outputs; ++number) start(number);
    Batch::cover(emitter_, emitter_.begin(), emitter_.end(), parts(), [&](const Batch& batch) {
      values_.clear();
      for (const Kernel::Node& node : kernel_.nodes) values_.push_back(compute(node, batch));
      for (int number = 0; number < outputs; ++number) add(number, batch);
    });
    for (int number = 0; number < outputs; ++number) finish(number);
  }

 private:
  // Up to four hide the latency of exp and log. More code than this costs more to compile than it saves.
  [[nodiscard]] int parts() const {
    constexpr int kMostForFour = 24;
    constexpr int kMostForTwo = 80;
    int vectors = 0;
    for (const Kernel::Node& node : kernel_.nodes) vectors += node.width;
    if (vectors <= kMostForFour) return 4;
    return vectors <= kMostForTwo ? 2 : 1;
  }

  Rows compute(const Kernel::Node& node, const Batch& batch) {
    if (node.does == Does::times || node.does == Does::times_transposed) return product(node);
    if (node.does == Does::cell) return cells(node, batch.parts());
    Rows rows(batch.parts());
    for (int part = 0; part < batch.parts(); ++part) rows[part] = compute(node, batch, part);
    return rows;
  }

  std::vector<Code> compute(const Kernel::Node& node, const Batch& batch, int part) {
    std::vector<Code> columns;
    switch (node.does) {
      case Does::read_row: return batch.load_rows(emitter_.operand(node.operand), node.width, part);
      case Does::literal: return {emitter_.literal(node.operand)};
      case Does::reduce: {
        Code reduced = emit_reduction(emitter_, node.reduction, values_[node.inputs[0]][part]);
        // A sum starts from 0, and so is never -0.
        return {node.reduction == Reduction::sum
                    ? emit_reduction_step(emitter_, Reduction::sum, reduced, emitter_.constant(0))
                    : reduced};
      }
      case Does::slice: {
        const auto first = values_[node.inputs[0]][part].begin() + node.first_column;
        return {first, first + node.width};
      }
      case Does::join:
        for (const int input : node.inputs)
          columns.insert(columns.end(), values_[input][part].begin(), values_[input][part].end());
        return columns;
      case Does::read_side:
        for (int column = 0; column < node.width; ++column) columns.push_back(side(node, emitter_.index(column)));
        return columns;
      case Does::cell:
      case Does::times:
      case Does::times_transposed: break;
    }
    bug("products and cells are computed for all parts at once");
  }

  Rows cells(const Kernel::Node& node, int parts) {
    Rows rows(parts, std::vector<Code>(node.width));
    const int vectors = parts * node.width;
    for (int first = 0; first < vectors; first += kSideBySide) {
      emitter_.side_by_side(std::min(kSideBySide, vectors - first), [&](int number) {
        const int part = (first + number) / node.width;
        const int column = (first + number) % node.width;
        std::vector<Code> operands;
        for (const int input : node.inputs)
          operands.push_back(values_[input][part][kernel_.nodes[input].width == 1 ? 0 : column]);
        rows[part][column] = emit_cell(emitter_, node.cell, operands);
      });
    }
    return rows;
  }

  Code side(const Kernel::Node& node, Code cell) const {
    return emitter_.splat(emitter_.load_cell(emitter_.at(emitter_.operand(node.operand), cell)));
  }

  Rows product(const Kernel::Node& node) {
    const Rows& left = values_[node.inputs[0]];
    const int inner = kernel_.nodes[node.inputs[0]].width;
    const auto parts = static_cast<int>(left.size());
    // A vector for each part.
    const auto column_of_product = [&](Code column) {
      std::vector<Code> sums(parts, emitter_.constant(0));
      for (int i = 0; i < inner; ++i) {
        Code factor = side(node, node.does == Does::times ? emitter_.plus(column, Index{i} * node.width)
                                                          : emitter_.plus(emitter_.times(column, inner), i));
        for (int part = 0; part < parts; ++part)
          sums[part] = emit_multiply_add(emitter_, left[part][i], factor, sums[part]);
      }
      return sums;
    };

    Rows rows(parts);
    if (inner * node.width <= kMostUnrolledTerms) {
      for (int column = 0; column < node.width; ++column) {
        const std::vector<Code> sums = column_of_product(emitter_.index(column));
        for (int part = 0; part < parts; ++part) rows[part].push_back(sums[part]);
      }
      return rows;
    }
    std::vector<Code> staged(parts);
    for (Code& array : staged) array = emitter_.local(node.width);
    const auto address = [&](int part, Code column) {
      return emitter_.at(staged[part], emitter_.times(column, emitter_.lanes()));
    };
    emitter_.loop(emitter_.index(0), emitter_.index(node.width), 1, [&](Code column) {
      const std::vector<Code> sums = column_of_product(column);
      for (int part = 0; part < parts; ++part) emitter_.store(sums[part], address(part, column));
    });
    for (int part = 0; part < parts; ++part) {
      for (int column = 0; column < node.width; ++column)
        rows[part].push_back(emitter_.load(address(part, emitter_.index(column))));
    }
    return rows;
  }

  void start(int number) {
    const Kernel::Output& output = kernel_.outputs[number];
    const int width = kernel_.nodes[output.node].width;
    if (output.does == Ending::cross) {
      crosses_.try_emplace(number, emitter_, width, kernel_.nodes[output.right].width, output.symmetric);
    } else if (output.does != Ending::store) {
      totals_[number].resize(output.does == Ending::reduce_all ? 1 : width);
      for (Code& total : totals_[number]) {
        total = emitter_.local();
        emitter_.store(emitter_.constant(reduction_identity(output.reduction)), total);
      }
    }
  }

  void add(int number, const Batch& batch) {
    const Kernel::Output& output = kernel_.outputs[number];
    const Rows& rows = values_[output.node];
    if (output.does == Ending::store) {
      for (int part = 0; part < batch.parts(); ++part) batch.store_rows(rows[part], emitter_.output(number), part);
    } else if (output.does == Ending::cross) {
      crosses_.at(number).add(batch, rows, values_[output.right]);
    } else {
      const std::vector<Code>& totals = totals_[number];
      std::vector<std::vector<Code>> terms(totals.size());
      for (const std::vector<Code>& columns : rows) {
        for (std::size_t column = 0; column < columns.size(); ++column)
          terms[column % totals.size()].push_back(columns[column]);
      }
      for (std::size_t i = 0; i < totals.size(); ++i) {
        Code old = emitter_.load(totals[i]);
        Code updated =
            emit_reduction_step(emitter_, output.reduction, old, emit_reduction(emitter_, output.reduction, terms[i]));
        emitter_.store(batch.where_inside(updated, old), totals[i]);
      }
    }
  }

  void finish(int number) {
    if (const auto cross = crosses_.find(number); cross != crosses_.end()) cross->second.write(emitter_.output(number));
    Index cell = 0;
    for (Code total : totals_[number]) {
      Code reduced = emit_lane_reduction(emitter_, kernel_.outputs[number].reduction, emitter_.load(total));
      emitter_.store(emitter_.lane(reduced, 0), emitter_.at(emitter_.output(number), cell++));
    }
  }

  const Kernel& kernel_;
  Emitter& emitter_;
  std::vector<Rows> values_;               // by node, for the batch being emitted
  std::vector<std::vector<Code>> totals_;  // by output
  std::map<int, CrossProduct> crosses_;    // by output
};

}  // namespace

void emit_narrow(const Kernel& kernel, Emitter& emitter) { NarrowEmitter(kernel, emitter).emit(); }

}  // namespace fanfold::jit
