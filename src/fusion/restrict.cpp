#include "fusion/restrict.h"

#include <algorithm>
#include <map>

#include "fusion/sparsity.h"

namespace fanfold::fusion {
namespace {

class Restriction {
 public:
  explicit Restriction(const Graph& old) : old_(old), new_{.sizes = old.sizes, .magnitudes = old.magnitudes} {}

  Graph rewrite() {
    for (NodeId id = 0; id < old_.size(); ++id) renumbered_.push_back(translate(id));
    for (const NodeId id : old_.outputs) new_.outputs.push_back(renumbered_[id]);
    for (const NodeId id : old_.must_run) new_.must_run.push_back(renumbered_[id]);
    return std::move(new_);
  }

 private:
  NodeId add(Node node) {
    node.sparsity.fills.clear();
    new_.nodes.push_back(std::move(node));
    return new_.size() - 1;
  }

  [[nodiscard]] Node copy(NodeId id) const {
    Node node = old_[id];
    for (NodeId& input : node.inputs) input = renumbered_[input];
    return node;
  }

  NodeId translate(NodeId id) {
    const Node& node = old_[id];
    if (node.has(Form::cell)) {
      const auto driver = best_driver(old_, id, true);
      return driver && *driver != id ? at_entries(id, *driver) : add(copy(id));
    }
    const bool reduces = node.has(Form::reduce_all) || node.has(Form::reduce_rows) || node.has(Form::reduce_columns);
    const bool multiplies =
        (node.has(Form::product) || node.has(Form::product_tn)) && !old_[node.inputs[1]].is_sparse();
    Node made = copy(id);
    if (!reduces && !multiplies) return add(std::move(made));

    const NodeId source = node.inputs[0];
    const auto driver = best_driver(old_, source, multiplies);
    // A product with a sparse matrix that is stored anyway belongs to the row template.
    if (driver && (reduces || *driver != source)) {
      made.inputs[0] = at_entries(source, *driver);
      made.at = {renumbered_[*driver], true, old_[source].sparsity.fills.at(*driver)};
    }
    return add(std::move(made));
  }

  // The node that gives the values of `id` at the driver's entries. One that has no driver is read there.
  NodeId at_entries(NodeId id, NodeId driver) {
    const Node& node = old_[id];
    const bool is_computed = node.has(Form::cell) || is_dense_product(old_, id);
    if (id == driver || !is_computed || !fills_shape(node.shape, old_[driver].shape)) return renumbered_[id];
    if (const auto known = restricted_.find({id, driver}); known != restricted_.end()) return known->second;

    Node made = node;
    if (node.has(Form::cell)) {
      for (NodeId& input : made.inputs) input = at_entries(input, driver);
    } else {
      const auto [left, right] = factors(id);
      made.op = &operator_of(Form::product_nt);
      made.inputs = {left, right};
    }
    made.at = {renumbered_[driver]};
    made.sparsity.density = old_[driver].sparsity.density;
    return restricted_[{id, driver}] = add(std::move(made));
  }

  // A dense product as left %*% t(right).
  std::pair<NodeId, NodeId> factors(NodeId id) {
    const Node& node = old_[id];
    if (node.has(Form::transpose)) {
      const auto [left, right] = factors(node.inputs[0]);
      return {right, left};
    }
    const NodeId left = node.has(Form::product_tn) ? transposed(node.inputs[0], node) : renumbered_[node.inputs[0]];
    return {left, node.has(Form::product_nt) ? renumbered_[node.inputs[1]] : transposed(node.inputs[1], node)};
  }

  NodeId transposed(NodeId id, const Node& user) {
    const auto [entry, is_new] = transposes_.try_emplace(id);
    if (is_new) {
      entry->second = add({.shape = Shape::matrix(old_[id].shape.cols, old_[id].shape.rows),
                           .op = &operator_of(Form::transpose),
                           .inputs = {renumbered_[id]},
                           .site = user.site});
    }
    return entry->second;
  }

  const Graph& old_;
  Graph new_;
  std::vector<NodeId> renumbered_;
  std::map<std::pair<NodeId, NodeId>, NodeId> restricted_;
  std::map<NodeId, NodeId> transposes_;
};

}  // namespace

Graph restrict_to_entries(Graph graph) {
  if (std::ranges::none_of(graph.nodes, &Node::is_sparse)) return graph;
  return Restriction(graph).rewrite();
}

}  // namespace fanfold::fusion
