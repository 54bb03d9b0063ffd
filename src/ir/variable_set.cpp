#include "ir/variable_set.h"

#include <algorithm>
#include <bit>
#include <ranges>

namespace fanfold::ir {
namespace {

constexpr Variable kWordBits = 64;

Variable first_of_word(Variable variable) { return variable - (variable % kWordBits); }
std::uint64_t bit_of(Variable variable) { return std::uint64_t{1} << (variable % kWordBits); }

// The variable's word, or where that would go.
template <class Words>
auto place_of(Words& words, Variable variable) {
  return std::ranges::partition_point(words, [&](const auto& word) { return word.first > variable; });
}

}  // namespace

bool VariableSet::contains(Variable variable) const {
  const auto word = place_of(words_, variable);
  return word != words_.end() && word->first == first_of_word(variable) && (word->bits & bit_of(variable)) != 0;
}

void VariableSet::insert(Variable variable) {
  auto word = place_of(words_, variable);
  if (word == words_.end() || word->first != first_of_word(variable))
    word = words_.insert(word, {first_of_word(variable), 0});
  word->bits |= bit_of(variable);
}

void VariableSet::erase(Variable variable) {
  const auto word = place_of(words_, variable);
  if (word == words_.end() || word->first != first_of_word(variable)) return;
  word->bits &= ~bit_of(variable);
  if (word->bits == 0) words_.erase(word);
}

void VariableSet::merge(const VariableSet& other) {
  std::vector<Word> merged;
  merged.reserve(words_.size() + other.words_.size());
  auto theirs = other.words_.begin();
  for (Word word : words_) {
    while (theirs != other.words_.end() && theirs->first > word.first) merged.push_back(*theirs++);
    if (theirs != other.words_.end() && theirs->first == word.first) word.bits |= (theirs++)->bits;
    merged.push_back(word);
  }
  merged.insert(merged.end(), theirs, other.words_.end());
  words_ = std::move(merged);
}

std::vector<Variable> VariableSet::members_not_in(const VariableSet& other) const {
  std::vector<Variable> members;
  auto theirs = other.words_.rbegin();
  for (Word word : std::views::reverse(words_)) {
    while (theirs != other.words_.rend() && theirs->first < word.first) ++theirs;
    if (theirs != other.words_.rend() && theirs->first == word.first) word.bits &= ~theirs->bits;
    for (; word.bits != 0; word.bits &= word.bits - 1) members.push_back(word.first + std::countr_zero(word.bits));
  }
  return members;
}

}  // namespace fanfold::ir
