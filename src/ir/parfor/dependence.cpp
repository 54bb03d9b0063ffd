#include "ir/parfor/dependence.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/function_ref.h"

namespace fanfold::ir {
namespace {

// Bounds that depend on other bounds can take exponential time.
constexpr int kMostSteps = 2000;

class Prover {
 public:
  Prover(Symbol counter, std::span<const SymbolFacts> symbols, Premises& premises)
      : counter_(counter), symbols_(symbols), premises_(premises) {}

  bool never_meet(const Extents& a, const Extents& b) {
    return attempt([&] { return apart(a, b) && apart(b, a); });
  }

 private:
  struct Limits {
    std::optional<Polynomial> low;
    std::optional<Polynomial> high;
  };

  // `lower` is accessed at a lower value of the counter than `higher`. One dimension is enough to part them.
  bool apart(const Extents& lower, const Extents& higher) {
    // The counter's bounds come last, because they need premises.
    for (const bool bounded : {false, true}) {
      for (std::size_t dimension = 0; dimension < lower.size(); ++dimension) {
        if (!lower[dimension] || !higher[dimension]) continue;
        const Extent& a = *lower[dimension];
        const Extent& b = *higher[dimension];
        uses_bounds_ = bounded;
        // An access whose range runs backwards fails, and so meets nothing.
        known_ = {a.last - a.first, b.last - b.first};
        if (attempt([&] { return always(-a.last - 1, b.first); }) ||
            attempt([&] { return always(a.first, -b.last - 1); }) || attempt([&] { return gcd_test(a, b); }) ||
            attempt([&] { return interleave(a, b); })) {
          return true;
        }
      }
    }
    return false;
  }

  // Banerjee's test: whether lower(i) + higher(j) >= 0 for all values i < j of the counter. It is linear in both, so
  // it is least at a corner of the triangle that they span.
  bool always(const Polynomial& lower, const Polynomial& higher) {
    const std::optional<Polynomial::Linear> a = linear_floor(lower);
    const std::optional<Polynomial::Linear> b = linear_floor(higher);
    if (!a || !b) return false;
    const Polynomial slope = a->factor + b->factor;
    const Polynomial gap = least_gap();
    const auto holds_at = [&](const Polynomial& i, const Polynomial& j) {
      return never_negative((a->factor * i) + (b->factor * j) + a->rest + b->rest);
    };
    if (attempt([&] { return slope == 0 && never_negative(b->factor) && holds_at(0, gap); })) return true;
    if (!uses_bounds_) return false;

    const Limits limits = limits_of(counter_);
    if (!limits.low || !limits.high) return false;
    const Polynomial& low = *limits.low;
    const Polynomial& high = *limits.high;
    assume_whole(low);
    assume_whole(high);
    // There are two iterations, or nothing could meet.
    known_.push_back(high - low - gap);
    return attempt([&] { return never_negative(slope) && never_negative(b->factor) && holds_at(low, low + gap); }) ||
           attempt(
               [&] { return never_negative(-slope) && never_negative(-a->factor) && holds_at(high - gap, high); }) ||
           attempt([&] { return never_negative(a->factor) && never_negative(-b->factor) && holds_at(low, high); }) ||
           (holds_at(low, low + gap) && holds_at(low, high) && holds_at(high - gap, high));
  }

  // The starts of the two ranges differ by a constant and a multiple of the coefficients' greatest common divisor.
  bool gcd_test(const Extent& a, const Extent& b) {
    const std::optional<std::int64_t> a_width = (a.last - a.first).constant();
    const std::optional<std::int64_t> b_width = (b.last - b.first).constant();
    const Polynomial a_first = in_turns(a.first);
    const Polynomial b_first = in_turns(b.first);
    const Polynomial difference = a_first - b_first;
    if (!a_width || !b_width || difference.is_lost()) return false;

    std::int64_t divisor = 0;
    std::int64_t constant = 0;
    // What changes between iterations does not cancel.
    for (const Polynomial* side : {&a_first, &b_first}) {
      assume_whole(*side);
      for (const auto& [product, coefficient] : side->terms()) {
        for (const Symbol symbol : product) {
          if (!varies(symbol)) continue;
          if (!symbols_[symbol].is_whole) return false;
          divisor = std::gcd(divisor, coefficient);
        }
      }
    }
    for (const auto& [product, coefficient] : difference.terms()) {
      if (product.empty()) constant = coefficient;
      if (!product.empty()) divisor = std::gcd(divisor, coefficient);
    }
    // They meet if the difference can lie in [-a_width, b_width].
    return divisor != 0 && (((constant + *a_width) % divisor) + divisor) % divisor > *a_width + *b_width;
  }

  // As in (j - 1) * n + i for i up to n: inner loops move by strides, within which the iterations differ.
  bool interleave(const Extent& a, const Extent& b) {
    const auto by_inner_counter = [&](const Extent& extent) -> std::optional<Polynomial::Linear> {
      const std::optional<Symbol> inner = newest_varying(extent.first, counter_);
      if (extent.first != extent.last || !inner || !symbols_[*inner].is_whole) return std::nullopt;
      return extent.first.linear_in(*inner);
    };
    const std::optional<Polynomial::Linear> x = by_inner_counter(a);
    const std::optional<Polynomial::Linear> y = by_inner_counter(b);
    if (!x || !y || x->factor != y->factor || newest_varying(x->factor)) return false;
    const auto within_stride = [&](const Polynomial& lower, const Polynomial& higher) {
      return attempt([&] { return always(lower - 1, higher) && always(x->factor - 1 - lower, -higher); });
    };
    return within_stride(-x->rest, y->rest) || within_stride(x->rest, -y->rest);
  }

  // With each counter that has a fixed step replaced by first + step * turn.
  [[nodiscard]] Polynomial in_turns(Polynomial value) const {
    for (const Symbol symbol : value.symbols()) {
      const std::optional<Counting>& counts = symbols_[symbol].counts;
      if (varies(symbol) && counts && counts->step && counts->step->constant() && !newest_varying(counts->first))
        value = value.with(symbol, counts->first + (*counts->step * Polynomial::of(symbol)));
    }
    return value;
  }

  // Between two values of the counter.
  Polynomial least_gap() {
    const std::optional<Polynomial>& step = symbols_[counter_].counts->step;
    // Only a step that is a constant comes without premises.
    if (!step || (!step->constant() && !uses_bounds_)) return 1;
    assume_whole(*step);
    if (never_negative(*step - 1)) return *step;
    return never_negative(-*step - 1) ? -*step : 1;
  }

  Limits limits_of(Symbol symbol) {
    const SymbolFacts& facts = symbols_[symbol];
    if (!facts.counts) return {facts.at_least, facts.at_most};
    const auto& [first, last, step] = *facts.counts;
    const Polynomial direction = step.value_or(last - first);
    const auto is_certain = [&](const Polynomial& value) {
      return attempt([&] {
        const std::optional<Polynomial> least = floor_of(value);
        return least && never_negative(*least);
      });
    };
    if (is_certain(direction)) return {first, last};
    if (is_certain(-direction)) return {last, first};
    if (symbol != counter_) return {};
    premises_.loop_rises = true;
    return {first, last};
  }

  // A lower bound in which nothing changes during the loop but `kept`.
  std::optional<Polynomial> floor_of(Polynomial value, std::optional<Symbol> kept = {}) {
    while (!value.is_lost() && ++steps_ < kMostSteps) {
      assume_whole(value);
      const std::optional<Symbol> symbol = newest_varying(value, kept);
      if (!symbol) return value;
      const std::optional<Polynomial::Linear> linear = value.linear_in(*symbol);
      if (!linear) break;
      const bool rises = never_negative(linear->factor);
      if (!rises && !never_negative(-linear->factor)) break;
      const Limits limits = limits_of(*symbol);
      const std::optional<Polynomial>& limit = rises ? limits.low : limits.high;
      if (!limit) break;
      value = (linear->factor * *limit) + linear->rest;
    }
    return std::nullopt;
  }

  std::optional<Polynomial::Linear> linear_floor(const Polynomial& value) {
    const std::optional<Polynomial> floor = floor_of(value, counter_);
    return floor ? floor->linear_in(counter_) : std::nullopt;
  }

  bool never_negative(const Polynomial& value) {
    if (const std::optional<std::int64_t> constant = value.constant()) return *constant >= 0;
    if (newest_varying(value)) return false;
    const auto covers = [&](const Polynomial& known) { return !newest_varying(known) && has_no_debt(value - known); };
    return std::ranges::any_of(known_, covers) || has_no_debt(value);
  }

  // Whether no coefficient is negative once each symbol is counted from 1.
  bool has_no_debt(Polynomial value) {
    const std::set<Symbol> symbols = value.symbols();
    for (const Symbol symbol : symbols) value = value.with(symbol, Polynomial::of(symbol) + 1);
    if (value.is_lost() || std::ranges::any_of(value.terms(), [](const auto& term) { return term.second < 0; }))
      return false;
    premises_.at_least_one.insert(symbols.begin(), symbols.end());
    return true;
  }

  void assume_whole(const Polynomial& value) {
    for (const Symbol symbol : value.symbols()) {
      if (!varies(symbol) && !symbols_[symbol].is_whole) premises_.whole.insert(symbol);
    }
  }

  [[nodiscard]] bool varies(Symbol symbol) const { return symbols_[symbol].depth >= symbols_[counter_].depth; }

  [[nodiscard]] std::optional<Symbol> newest_varying(const Polynomial& value, std::optional<Symbol> except = {}) const {
    std::optional<Symbol> newest;
    for (const Symbol symbol : value.symbols()) {
      if (varies(symbol) && symbol != except) newest = symbol;
    }
    return newest;
  }

  // A proof that fails leaves no premises behind.
  bool attempt(FunctionRef<bool()> proof) {
    Premises before = premises_;
    const std::size_t known_before = known_.size();
    if (proof()) return true;
    premises_ = std::move(before);
    known_.resize(std::min(known_before, known_.size()));
    return false;
  }

  Symbol counter_;
  std::span<const SymbolFacts> symbols_;
  Premises& premises_;
  bool uses_bounds_ = false;
  std::vector<Polynomial> known_;  // not to be negative, where the two accesses are made
  int steps_ = 0;
};

}  // namespace

bool never_meet(const Extents& a, const Extents& b, Symbol counter, std::span<const SymbolFacts> symbols,
                Premises& premises) {
  return Prover(counter, symbols, premises).never_meet(a, b);
}

}  // namespace fanfold::ir
