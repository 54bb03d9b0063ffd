#include "fusion/build_kernel.h"

#include <algorithm>
#include <map>

namespace fanfold::fusion {
namespace {

using Does = Kernel::Node::Does;
using Ending = Kernel::Output::Does;

// Adds the item if it is not there.
template <class Item>
int position_in(std::vector<Item>& items, const Item& item) {
  const auto position = std::ranges::find(items, item) - items.begin();
  if (position == std::ssize(items)) items.push_back(item);
  return static_cast<int>(position);
}

class KernelBuilder {
 public:
  KernelBuilder(const Graph& graph, const Group& group) : graph_(graph), group_(group) {}

  BuiltKernel build() {
    choose_layout();
    if (has_driver()) built_.step.driver = step_input(graph_[group_.results[0]].at.driver);
    built_.step.expects_sparse = has_driver() || std::ranges::any_of(group_.members, [&](NodeId id) {
                                   return multiplies_sparse_rows(graph_, id);
                                 });
    for (const NodeId result : group_.results) {
      kernel().outputs.push_back(output(result));
      built_.step.sinks.push_back(sink(result));
      built_.step.shapes.push_back(graph_[result].shape);
    }
    return std::move(built_);
  }

 private:
  Kernel& kernel() { return built_.step.kernel; }
  [[nodiscard]] bool is_wide() const { return built_.step.kernel.layout == Kernel::Layout::wide; }
  [[nodiscard]] bool has_driver() const { return graph_[group_.results[0]].has_driver(); }

  void choose_layout() {
    KernelStep& step = built_.step;
    const Layouts& layouts = group_.layouts;
    step.rows = pass_rows(graph_, group_.results[0]);
    step.cols = layouts.width;
    step.flat =
        has_driver() ||
        (layouts.wide && std::ranges::all_of(group_.members, [&](NodeId id) { return treats_cells_alike(id); }));
    if (step.flat) return;

    // The wide layout computes what has width 1 for one row at a time.
    const bool has_costly_column = std::ranges::any_of(group_.members, [&](NodeId id) {
      return graph_[id].has(Form::cell) && graph_[id].shape.cols.is_one() && is_costly(graph_[id]);
    });
    if (!layouts.narrow || (layouts.wide && layouts.width.count() >= kNarrowestWide && !has_costly_column)) {
      kernel().layout = Kernel::Layout::wide;
    }
  }

  [[nodiscard]] bool treats_cells_alike(NodeId id) const {
    const Node& node = graph_[id];
    const auto is_whole = [&](const Shape& shape) {
      return shape == Shape::matrix(built_.step.rows, built_.step.cols);
    };
    if (node.has(Form::reduce_all)) return is_whole(graph_[node.inputs[0]].shape);
    return node.has(Form::cell) && is_whole(node.shape) && std::ranges::all_of(node.inputs, [&](NodeId input) {
             const Shape& shape = graph_[input].shape;
             return is_whole(shape) || (shape.rows.is_one() && shape.cols.is_one());
           });
  }

  int width_of(Size cols) {
    if (built_.step.flat || cols.is_one()) return 1;
    if (is_wide()) return kRunTimeWidth;
    built_.step.cols = std::max(built_.step.cols, cols);
    return cols.count();
  }

  int add(Kernel::Node node) {
    kernel().nodes.push_back(std::move(node));
    return static_cast<int>(kernel().nodes.size() - 1);
  }

  int operand(Feed::Does does, NodeId source, NodeId right = kNoNode) {
    const Feed feed{does, step_input(source), right != kNoNode ? step_input(right) : -1};
    return position_in(built_.step.feeds, feed);
  }

  int step_input(NodeId id) { return position_in(built_.operands, id); }

  // The kernel's node for input `i` of a member.
  int input(NodeId user, std::size_t i) {
    const NodeId id = graph_[user].inputs[i];
    const Node& node = graph_[id];
    const bool is_one_cell = node.shape.rows.is_one() && node.shape.cols.is_one();
    const bool streamed = is_streamed(graph_, user, i);
    if (group_.members.contains(id) && may_fuse(graph_, user, i)) return member(id);

    const Does does = streamed && !is_one_cell ? Does::read_row : Does::read_side;
    const auto [entry, is_new] = reads_.try_emplace({id, does});
    if (is_new && node.is == Node::Is::constant) {
      entry->second = add({.does = Does::literal, .operand = static_cast<int>(built_.step.literals.size())});
      built_.step.literals.push_back(node.constant.number());
    } else if (is_new) {
      const Feed::Does streams = has_driver() ? Feed::Does::entries : Feed::Does::rows;
      const int number = operand(does == Does::read_row ? streams : Feed::Does::whole, id);
      entry->second = add({.does = does, .width = width_of(node.shape.cols), .operand = number});
    }
    return entry->second;
  }

  int member(NodeId id) {
    if (const auto known = members_.find(id); known != members_.end()) return known->second;
    return members_[id] = translate(id);
  }

  int translate(NodeId id) {
    const Node& node = graph_[id];
    if (node.is_sampled_product() || multiplies_sparse_rows(graph_, id)) {
      const Feed::Does does = has_driver() ? Feed::Does::sampled_product : Feed::Does::sparse_times;
      return add({.does = Does::read_row,
                  .width = width_of(node.shape.cols),
                  .operand = operand(does, node.inputs[0], node.inputs[1])});
    }
    Kernel::Node made{.width = width_of(node.shape.cols), .inputs = {input(id, 0)}};
    if (node.has(Form::reduce_rows)) {
      made.does = Does::reduce;
      made.reduction = node.op->reduction;
    } else if (node.has(Form::index)) {
      made.does = Does::slice;
      made.first_column = static_cast<int>(graph_[node.inputs[3]].constant.integer() - 1);
    } else if (node.has(Form::cell) || node.has(Form::join_columns)) {
      made.does = node.has(Form::cell) ? Does::cell : Does::join;
      made.cell = node.op->cell;
      for (std::size_t i = 1; i < node.inputs.size(); ++i) made.inputs.push_back(input(id, i));
    } else if (is_wide()) {
      // The right side is a vector, and is stored alike whichever way it stands.
      const int width = kernel().nodes[made.inputs[0]].width;
      const int vector =
          add({.does = Does::read_side, .width = width, .operand = operand(Feed::Does::whole, node.inputs[1])});
      made.does = Does::reduce;
      made.inputs = {multiply(made.inputs[0], vector)};
    } else {
      made.does = node.has(Form::product) ? Does::times : Does::times_transposed;
      made.operand = operand(Feed::Does::whole, node.inputs[1]);
    }
    return add(std::move(made));
  }

  int multiply(int a, int b) {
    const int width = kernel().nodes[a].width == 1 ? kernel().nodes[b].width : kernel().nodes[a].width;
    return add({.does = Does::cell, .width = width, .inputs = {a, b}, .cell = CellOp::multiply});
  }

  Kernel::Output output(NodeId id) {
    const Node& node = graph_[id];
    if (role_of(graph_, id) == Role::per_row) return {.does = Ending::store, .node = member(id)};
    if (multiplies_sparse_rows(graph_, id)) return {.does = Ending::store, .node = input(id, 1)};
    const int left = input(id, 0);
    if (has_driver() && !node.has(Form::reduce_all)) return {.does = Ending::store, .node = left};
    if (!node.has(Form::product_tn)) {
      return {.does = node.has(Form::reduce_all) ? Ending::reduce_all : Ending::reduce_columns,
              .node = left,
              .reduction = node.op->reduction};
    }
    const int right = input(id, 1);
    if (is_wide()) return {.does = Ending::reduce_columns, .node = multiply(left, right)};
    const bool symmetric = left == right || is_weighted(left, right) || is_weighted(right, left);
    return {.does = Ending::cross, .node = left, .right = right, .symmetric = symmetric};
  }

  Sink sink(NodeId id) {
    using enum Sink::Does;
    const Node& node = graph_[id];
    if (role_of(graph_, id) == Role::per_row) return {has_driver() ? entries : rows};
    if (multiplies_sparse_rows(graph_, id))
      return {.does = sparse_transposed_times, .other = step_input(node.inputs[0])};
    if (!has_driver() || node.has(Form::reduce_all)) return {total, node.op->reduction, node.at.fill};
    if (node.is_product()) {
      return {.does = node.has(Form::product) ? times : transposed_times, .other = step_input(node.inputs[1])};
    }
    return {node.has(Form::reduce_rows) ? row_totals : column_totals, node.op->reduction, node.at.fill};
  }

  // Whether `weighted` is `plain` with each row multiplied or divided by numbers, as in a Hessian.
  bool is_weighted(int weighted, int plain) {
    const Kernel::Node& node = kernel().nodes[weighted];
    if (node.does != Does::cell || (node.cell != CellOp::multiply && node.cell != CellOp::divide)) return false;
    const auto scales = [&](int base, int weight) {
      return kernel().nodes[weight].width == 1 && (base == plain || is_weighted(base, plain));
    };
    return node.width > 1 && (scales(node.inputs[0], node.inputs[1]) ||
                              (node.cell == CellOp::multiply && scales(node.inputs[1], node.inputs[0])));
  }

  const Graph& graph_;
  const Group& group_;
  BuiltKernel built_;
  std::map<NodeId, int> members_;
  std::map<std::pair<NodeId, Does>, int> reads_;
};

}  // namespace

BuiltKernel build_kernel(const Graph& graph, const Group& group) { return KernelBuilder(graph, group).build(); }

}  // namespace fanfold::fusion
