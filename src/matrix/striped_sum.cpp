#include "matrix/striped_sum.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <vector>

#include "base/error.h"
#include "base/parallel.h"
#include "matrix/blocks.h"
#include "matrix/scratch.h"
#include "matrix/split/own_rows.h"

namespace fanfold {
namespace {

using split::bytes_of, split::room_of;

// Less than this is done before another thread would have woken.
constexpr double kStepsPerTask = 1 << 17;
// Enough to even out the threads' loads.
constexpr int kTasksPerThread = 32;

// Of the cells `wanted` alone, at which both pointers start.
void combine_cells(std::span<const Fold> folds, RowRange wanted, double* earlier, const double* later) {
  Index first = -wanted.begin;
  for (const Fold fold : folds) {
    const auto [begin, end] = RowRange{first, first + fold.size}.within({0, wanted.count()});
    if (fold.step == CellOp::add) {
      for (Index i = begin; i < end; ++i) earlier[i] += later[i];
    } else {
      for (Index i = begin; i < end; ++i) earlier[i] = cell_meaning(fold.step, earlier[i], later[i], 0.0);
    }
    first += fold.size;
  }
}

// The tree over the layers, of which a range is a node.
class LayerTree {
 public:
  LayerTree(const StripedSum& sum, StripedSum::Work work)
      : sum_(sum),
        work_(work),
        size_(size_of(sum.folds)),
        stripes_(split::all_rows(sum.rows)),
        layers_(std::min(sum.most_layers, stripes_.count())),
        own_{0, stripes_.count()} {}

  void reduce_alone(double* result) const { reduce({0, layers_}, result); }

  void reduce_on(split::Ranks& ranks, double* result) {
    ranks_ = &ranks;
    own_ = stripes_of_rank(ranks.own());
    first_row_ = stripes_.start(own_.begin);
    const Scratch<double> carried(layers_ < stripes_.count() ? size_ : 0);
    carried_ = carried.data();
    pass_on_shared_layers();

    std::vector<RowRange> nodes;
    list_owned_nodes({0, layers_}, nodes);
    const auto first_node = [&](int rank) {
      return std::ranges::partition_point(nodes, [&](RowRange node) { return owner_of(node.begin) < rank; }) -
             nodes.begin();
    };
    std::vector<Index> firsts(ranks.count() + 1);
    std::ranges::transform(std::views::iota(0, ranks.count() + 1), firsts.begin(), first_node);
    const Index first = firsts[ranks.own()];
    const Index count = firsts[ranks.own() + 1] - first;
    const Scratch<double> partials(count * size_);
    parallel_for(count, [&](Index i) { reduce(nodes[first + i], partials.data() + (i * size_)); });
    if (size_ > 0) finish(firsts, partials.data(), result);
  }

 private:
  [[nodiscard]] RowRange stripes_of_layer(Index layer) const {
    return {stripes_.count() * layer / layers_, stripes_.count() * (layer + 1) / layers_};
  }
  [[nodiscard]] RowRange stripes_of_rank(int rank) const {
    return {stripes_.first_of(rank, ranks_->count()), stripes_.first_of(rank + 1, ranks_->count())};
  }
  // Which of so many even parts of the stripes holds this one.
  [[nodiscard]] Index part_with(Index stripe, Index parts) const {
    return (((stripe + 1) * parts) - 1) / stripes_.count();
  }
  // The rank that finishes the layer.
  [[nodiscard]] Index owner_of(Index layer) const {
    return part_with(stripes_of_layer(layer).end - 1, ranks_->count());
  }
  [[nodiscard]] bool has_one_owner(RowRange node) const { return owner_of(node.begin) == owner_of(node.end - 1); }

  void add_own_stripes(Index layer, double* partial) const {
    const RowRange all = stripes_of_layer(layer);
    const RowRange own = all.within(own_);
    if (own.begin != all.begin) std::copy_n(carried_, size_, partial);
    for (Index stripe = own.begin; stripe < own.end; ++stripe) {
      work_({stripes_.start(stripe) - first_row_, stripes_.start(stripe + 1) - first_row_}, stripe == all.begin,
            partial);
    }
  }

  void reduce(RowRange node, double* result) const {
    if (node.count() == 1) return add_own_stripes(node.begin, result);
    const Index middle = std::midpoint(node.begin, node.end);
    const Scratch<double> later(size_);
    const auto half = [&](Index side) {
      side == 0 ? reduce({node.begin, middle}, result) : reduce({middle, node.end}, later.data());
    };
    const double share = static_cast<double>(node.count()) / static_cast<double>(layers_);
    if (sum_.steps * share > kStepsPerTask && share * thread_count() * kTasksPerThread > 1) {
      parallel_for(2, half);
    } else {
      half(0);
      half(1);
    }
    combine_cells(sum_.folds, {0, size_}, result, later.data());
  }

  // A layer that spans ranks goes from one to the next. This gives the round in which a rank passes its last layer on,
  // or -1 if it finishes that itself.
  [[nodiscard]] Index round_of(int rank) const {
    const Index layer = part_with(stripes_of_rank(rank).end - 1, layers_);
    return owner_of(layer) == rank ? -1 : rank - part_with(stripes_of_layer(layer).begin, ranks_->count());
  }

  void pass_on_shared_layers() {
    const int own = ranks_->own();
    Index rounds = 0;
    for (int rank = 0; rank < ranks_->count(); ++rank) rounds = std::max(rounds, round_of(rank) + 1);
    for (Index round = 0; round < rounds; ++round) {
      std::vector<std::string_view> outgoing(ranks_->count());
      std::vector<std::span<char>> incoming(ranks_->count());
      const bool passes_on = round_of(own) == round;
      const Scratch<double> partial(passes_on ? size_ : 0);
      if (passes_on) {
        add_own_stripes(part_with(own_.end - 1, layers_), partial.data());
        outgoing[own + 1] = bytes_of(partial.data(), size_);
      }
      if (own > 0 && round_of(own - 1) == round) incoming[own - 1] = room_of(carried_, size_);
      ranks_->exchange(outgoing, incoming);
    }
  }

  // The largest nodes that one rank can reduce by itself, in order.
  void list_owned_nodes(RowRange node, std::vector<RowRange>& nodes) const {
    if (has_one_owner(node)) return nodes.push_back(node);
    list_owned_nodes({node.begin, std::midpoint(node.begin, node.end)}, nodes);
    list_owned_nodes({std::midpoint(node.begin, node.end), node.end}, nodes);
  }

  // Combines some cells of those nodes into the first, and moves `next` past the ones that it used.
  void combine_nodes(RowRange node, RowRange cells, double*& next) const {
    double* const earlier = next;
    if (has_one_owner(node)) {
      next += cells.count();
      return;
    }
    combine_nodes({node.begin, std::midpoint(node.begin, node.end)}, cells, next);
    const double* const later = next;
    combine_nodes({std::midpoint(node.begin, node.end), node.end}, cells, next);
    combine_cells(sum_.folds, cells, earlier, later);
  }

  // Every rank combines a small result itself. Of a large one, each combines a slice and hands that to the others.
  void finish(std::span<const Index> first_nodes, const double* partials, double* result) const {
    constexpr Index kFewCells = Index{1} << 15;
    const int ranks = ranks_->count();
    const bool is_sliced = first_nodes.back() * size_ > kFewCells;
    const auto slice_of = [&](int rank) {
      return is_sliced ? RowRange{size_ * rank / ranks, size_ * (rank + 1) / ranks} : RowRange{0, size_};
    };
    const auto nodes_of = [&](int rank) { return first_nodes[rank + 1] - first_nodes[rank]; };
    const Index own_nodes = nodes_of(ranks_->own());
    const RowRange own = slice_of(ranks_->own());
    const Scratch<double> packed(own_nodes * size_);
    const Scratch<double> arrived(first_nodes.back() * own.count());
    std::vector<std::string_view> outgoing(ranks);
    std::vector<std::span<char>> incoming(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      const RowRange slice = slice_of(rank);
      double* const place = packed.data() + (own_nodes * slice.begin);
      for (Index node = 0; node < own_nodes; ++node)
        std::copy_n(partials + (node * size_) + slice.begin, slice.count(), place + (node * slice.count()));
      outgoing[rank] = bytes_of(place, own_nodes * slice.count());
      incoming[rank] = room_of(arrived.data() + (first_nodes[rank] * own.count()), nodes_of(rank) * own.count());
    }
    ranks_->exchange(outgoing, incoming);
    double* next = arrived.data();
    combine_nodes({0, layers_}, own, next);
    if (!is_sliced) {
      std::copy_n(arrived.data(), size_, result);
      return;
    }
    for (int rank = 0; rank < ranks; ++rank)
      incoming[rank] = room_of(result + slice_of(rank).begin, slice_of(rank).count());
    ranks_->exchange(std::vector(ranks, bytes_of(arrived.data(), own.count())), incoming);
  }

  const StripedSum& sum_;
  StripedSum::Work work_;
  Index size_;
  Stripes stripes_;
  Index layers_;
  RowRange own_;  // stripes
  Index first_row_ = 0;
  split::Ranks* ranks_ = nullptr;
  double* carried_ = nullptr;  // what the ranks before have made of this one's first layer
};

}  // namespace

Index size_of(std::span<const Fold> folds) {
  return std::transform_reduce(folds.begin(), folds.end(), Index{0}, std::plus(), [](Fold fold) { return fold.size; });
}

void combine_partials(std::span<const Fold> folds, double* earlier, const double* later) {
  combine_cells(folds, {0, size_of(folds)}, earlier, later);
}

void StripedSum::run(double* result, Work work) const {
  const split::OwnRows* own = split::OwnRows::current();
  LayerTree tree(*this, work);
  own != nullptr ? tree.reduce_on(own->ranks, result) : tree.reduce_alone(result);
}

void reduce_matrix_rows(Index rows, Index cols, Index row_cells, std::span<const Fold> folds, double* result,
                        FunctionRef<void(Index, Index, double*)> work) {
  const auto size = static_cast<std::size_t>(size_of(folds));
  const auto combine = [&](double* earlier, const double* later) { combine_partials(folds, earlier, later); };
  const Index all = split::all_rows(rows);
  if (!Stripes::apply_to(all, cols)) {
    if (all != rows) bug("a split matrix has no stripes");
    return reduce_row_blocks(rows, row_cells, {result, size}, work, combine);
  }
  const StripedSum sum{rows, folds, static_cast<double>(all) * static_cast<double>(row_cells)};
  sum.run(result, [&](RowRange stripe, bool /*is_first*/, double* of_stripe) {
    reduce_row_blocks(
        stripe.count(), row_cells, {of_stripe, size},
        [&](Index begin, Index end, double* partial) { work(stripe.begin + begin, stripe.begin + end, partial); },
        combine);
  });
}

}  // namespace fanfold
