#include <algorithm>
#include <map>

#include "jit/arithmetic.h"
#include "jit/batch.h"
#include "jit/layouts.h"

namespace fanfold::jit {
namespace {

using fusion::Kernel;
using Does = Kernel::Node::Does;
using Ending = Kernel::Output::Does;

constexpr int kParts = 2;

// Takes one row at a time, with a lane per column. A value of width 1 is kept in every lane of a vector.
// Reducing a row ends a sweep over its columns; whatever needs that result belongs to a later sweep, which finds the
// row still in cache.
class WideEmitter {
 public:
  WideEmitter(const Kernel& kernel, Emitter& emitter)
      : kernel_(kernel), emitter_(emitter), nodes_(kernel.nodes.size()), totals_(kernel.outputs.size()) {
    for (int id = 0; id < node_count(); ++id) assign_sweep(id);
  }

  void emit() {
    for (int number = 0; number < output_count(); ++number) start(number);
    emitter_.loop(emitter_.begin(), emitter_.end(), 1, [&](Code row) {
      row_ = row;
      for (int sweep = 0; sweep <= last_sweep_; ++sweep) {
        emit_singles(sweep);
        emit_sweep(sweep);
      }
    });
    for (int number = 0; number < output_count(); ++number) finish(number);
  }

 private:
  struct NodeState {
    int sweep = 0;
    bool kept = false;       // computed in one sweep and used in a later one, so held in scratch
    Code single = nullptr;   // its value, if it has width 1
    Code partial = nullptr;  // of a reduction along the row
  };

  [[nodiscard]] int node_count() const { return static_cast<int>(kernel_.nodes.size()); }
  [[nodiscard]] int output_count() const { return static_cast<int>(kernel_.outputs.size()); }
  [[nodiscard]] bool is_wide(int id) const { return kernel_.nodes[id].width == fusion::kRunTimeWidth; }
  [[nodiscard]] bool ends_sweep(int id) const {
    return kernel_.nodes[id].does == Does::reduce && is_wide(kernel_.nodes[id].inputs[0]);
  }

  void assign_sweep(int id) {
    int& sweep = nodes_[id].sweep;
    for (const int input : kernel_.nodes[id].inputs) sweep = std::max(sweep, nodes_[input].sweep);
    for (const int input : kernel_.nodes[id].inputs) {
      nodes_[input].kept |= is_wide(input) && kernel_.nodes[input].does == Does::cell && nodes_[input].sweep < sweep;
    }
    if (ends_sweep(id)) ++sweep;
    last_sweep_ = std::max(last_sweep_, sweep);
  }

  void emit_singles(int sweep) {
    for (int id = 0; id < node_count(); ++id) {
      if (!is_wide(id) && nodes_[id].sweep == sweep) nodes_[id].single = compute_single(id);
    }
    for (int number = 0; number < output_count(); ++number) {
      const Kernel::Output& output = kernel_.outputs[number];
      if (is_wide(output.node) || nodes_[output.node].sweep != sweep) continue;
      Code value = nodes_[output.node].single;
      if (output.does == Ending::store) {
        emitter_.store(emitter_.lane(value, 0), emitter_.at(emitter_.output(number), row_));
      } else {
        emitter_.store(emit_reduction_step(emitter_, output.reduction, emitter_.load(totals_[number]), value),
                       totals_[number]);
      }
    }
  }

  Code compute_single(int id) {
    const Kernel::Node& node = kernel_.nodes[id];
    if (node.does == Does::literal) return emitter_.literal(node.operand);
    if (node.does == Does::read_side) return emitter_.splat(emitter_.load_cell(emitter_.operand(node.operand)));
    if (node.does == Does::read_row)
      return emitter_.splat(emitter_.load_cell(emitter_.at(emitter_.operand(node.operand), row_)));
    if (ends_sweep(id)) return emit_lane_reduction(emitter_, node.reduction, emitter_.load(nodes_[id].partial));
    std::vector<Code> operands;
    for (const int input : node.inputs) operands.push_back(nodes_[input].single);
    if (node.does == Does::cell) return emit_cell(emitter_, node.cell, operands);
    return emit_reduction_step(emitter_, node.reduction, identity(node.reduction), operands[0]);
  }

  void emit_sweep(int sweep) {
    for (int id = 0; id < node_count(); ++id) {
      if (ends_sweep(id) && nodes_[id].sweep == sweep + 1) nodes_[id].partial = new_total(kernel_.nodes[id].reduction);
    }
    Batch::cover(emitter_, emitter_.index(0), emitter_.width(), kParts, [&](const Batch& batch) {
      computed_.clear();
      for (int id = 0; id < node_count(); ++id) {
        const Kernel::Node& node = kernel_.nodes[id];
        if (is_wide(id) && node.does == Does::cell && nodes_[id].sweep == sweep) compute_wide(id, batch);
        if (ends_sweep(id) && nodes_[id].sweep == sweep + 1)
          accumulate(nodes_[id].partial, node.reduction, node.inputs[0], batch);
      }
      for (int number = 0; number < output_count(); ++number) {
        const int id = kernel_.outputs[number].node;
        if (is_wide(id) && nodes_[id].sweep == sweep) add(number, batch);
      }
    });
  }

  void compute_wide(int id, const Batch& batch) {
    std::vector<Code> parts;
    emitter_.side_by_side(batch.parts(), [&](int part) {
      std::vector<Code> operands;
      for (const int input : kernel_.nodes[id].inputs) operands.push_back(value(input, batch, part));
      parts.push_back(emit_cell(emitter_, kernel_.nodes[id].cell, operands));
      if (nodes_[id].kept) batch.store(parts.back(), scratch_row(id), part);
    });
    computed_[id] = std::move(parts);
  }

  Code value(int id, const Batch& batch, int part) const {
    const Kernel::Node& node = kernel_.nodes[id];
    if (!is_wide(id)) return nodes_[id].single;
    if (const auto found = computed_.find(id); found != computed_.end()) return found->second[part];
    if (node.does == Does::cell) return batch.load(scratch_row(id), part);
    Code operand = emitter_.operand(node.operand);
    return batch.load(node.does == Does::read_row ? current_row(operand) : operand, part);
  }

  void accumulate(Code total, Reduction reduction, int id, const Batch& batch) const {
    std::vector<Code> parts(batch.parts());
    for (int part = 0; part < batch.parts(); ++part) parts[part] = value(id, batch, part);
    Code old = emitter_.load(total);
    emitter_.store(batch.where_inside(
                       emit_reduction_step(emitter_, reduction, old, emit_reduction(emitter_, reduction, parts)), old),
                   total);
  }

  // Totals of wide columns are kept in the output itself.
  [[nodiscard]] bool has_total(const Kernel::Output& output) const {
    return output.does == Ending::reduce_all || (output.does == Ending::reduce_columns && !is_wide(output.node));
  }

  void start(int number) {
    const Kernel::Output& output = kernel_.outputs[number];
    if (has_total(output)) {
      totals_[number] = new_total(output.reduction);
    } else if (output.does == Ending::reduce_columns) {
      emitter_.loop(emitter_.index(0), emitter_.width(), 1, [&](Code column) {
        emitter_.store(emitter_.lane(identity(output.reduction), 0), emitter_.at(emitter_.output(number), column));
      });
    }
  }

  void add(int number, const Batch& batch) const {
    const Kernel::Output& output = kernel_.outputs[number];
    if (has_total(output)) {
      accumulate(totals_[number], output.reduction, output.node, batch);
      return;
    }
    Code target = output.does == Ending::store ? current_row(emitter_.output(number)) : emitter_.output(number);
    for (int part = 0; part < batch.parts(); ++part) {
      Code cells = value(output.node, batch, part);
      if (output.does != Ending::store)
        cells = emit_reduction_step(emitter_, output.reduction, batch.load(target, part), cells);
      batch.store(cells, target, part);
    }
  }

  void finish(int number) const {
    const Kernel::Output& output = kernel_.outputs[number];
    if (!has_total(output)) return;
    Code total = emitter_.load(totals_[number]);
    if (is_wide(output.node)) total = emit_lane_reduction(emitter_, output.reduction, total);
    emitter_.store(emitter_.lane(total, 0), emitter_.output(number));
  }

  [[nodiscard]] Code identity(Reduction reduction) const { return emitter_.constant(reduction_identity(reduction)); }
  [[nodiscard]] Code new_total(Reduction reduction) const {
    Code total = emitter_.local();
    emitter_.store(identity(reduction), total);
    return total;
  }
  [[nodiscard]] Code current_row(Code matrix) const {
    return emitter_.at(matrix, emitter_.times(row_, emitter_.width()));
  }
  [[nodiscard]] Code scratch_row(int id) const {
    const auto before = std::ranges::count_if(std::span(nodes_).first(id), &NodeState::kept);
    return emitter_.at(emitter_.scratch(), emitter_.times(emitter_.width(), before));
  }

  const Kernel& kernel_;
  Emitter& emitter_;
  std::vector<NodeState> nodes_;
  std::vector<Code> totals_;  // by output
  int last_sweep_ = 0;
  Code row_ = nullptr;
  std::map<int, std::vector<Code>> computed_;  // by node and part, for the batch being emitted
};

}  // namespace

void emit_wide(const Kernel& kernel, Emitter& emitter) { WideEmitter(kernel, emitter).emit(); }

}  // namespace fanfold::jit
