#include "sched/session/node_index.h"

namespace fanfold::sched {
namespace {

// About 60 MB.
constexpr std::size_t kMostOffers = 1'000'000;

}  // namespace

void NodeIndex::Tree::play(std::size_t match) {
  const int left = winners[2 * match];
  const int right = winners[2 * match + 1];
  const auto order = offers[left] <=> offers[right];
  winners[match] = order < 0 || (order == 0 && left < right) ? left : right;
}

void NodeIndex::Tree::build(std::size_t nodes, Offers offer_of) {
  offers.reserve(nodes);
  winners.resize(2 * nodes);
  for (std::size_t node = 0; node < nodes; ++node) {
    offers.push_back(offer_of(static_cast<int>(node)));
    winners[nodes + node] = static_cast<int>(node);
  }
  for (std::size_t match = nodes - 1; match > 0; --match) play(match);
}

void NodeIndex::Tree::update(int node, const Offer& offer) {
  if (offers[node] == offer) return;
  offers[node] = offer;
  for (std::size_t match = (offers.size() + node) / 2; match > 0; match /= 2) {
    const int before = winners[match];
    play(match);
    if (winners[match] == before && before != node) break;
  }
}

void NodeIndex::note_change(int node) {
  if (trees_.empty()) return;
  last_change_[node] = changes_.size();
  changes_.push_back(node);
}

NodeIndex::Tree& NodeIndex::current_tree(const Question& question, Offers offer_of) {
  const std::size_t nodes = last_change_.size();
  if (trees_.size() * nodes > kMostOffers && !trees_.contains(question)) trees_.clear();
  const auto [entry, is_new] = trees_.try_emplace(question);
  Tree& tree = entry->second;
  if (is_new) {
    tree.build(nodes, offer_of);
  } else {
    for (std::size_t change = tree.changes_seen; change < changes_.size(); ++change) {
      const int node = changes_[change];
      if (last_change_[node] == change) tree.update(node, offer_of(node));
    }
  }
  tree.changes_seen = changes_.size();
  return tree;
}

std::optional<NodeIndex::Answer> NodeIndex::best(const Question& question, Offers offer_of) {
  if (last_change_.empty()) return std::nullopt;
  Tree& tree = current_tree(question, offer_of);
  while (true) {
    const int node = tree.winners[1];
    if (tree.offers[node].refused) return std::nullopt;
    const Offer offer = offer_of(node);
    if (offer == tree.offers[node]) return Answer{node, offer};
    tree.update(node, offer);
  }
}

}  // namespace fanfold::sched
