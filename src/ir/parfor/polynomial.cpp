#include "ir/parfor/polynomial.h"

#include <algorithm>
#include <iterator>
#include <tuple>

namespace fanfold::ir {
namespace {

constexpr std::int64_t kLargestCoefficient = std::int64_t{1} << 48;
constexpr std::size_t kMostTerms = 32;
constexpr std::size_t kHighestDegree = 5;

bool is_too_large(std::int64_t coefficient) {
  return coefficient > kLargestCoefficient || coefficient < -kLargestCoefficient;
}

}  // namespace

Polynomial Polynomial::of(Symbol symbol) {
  Polynomial result;
  result.add({symbol}, 1);
  return result;
}

void Polynomial::add(const Product& product, std::int64_t coefficient) {
  is_lost_ = is_lost_ || is_too_large(coefficient) || product.size() > kHighestDegree || terms_.size() > kMostTerms;
  if (is_lost_ || coefficient == 0) return;
  const std::int64_t sum = terms_[product] += coefficient;
  if (sum == 0) terms_.erase(product);
  is_lost_ = is_too_large(sum);
}

std::optional<std::int64_t> Polynomial::constant() const {
  if (is_lost_ || !symbols().empty()) return std::nullopt;
  return terms_.empty() ? 0 : terms_.begin()->second;
}

std::set<Symbol> Polynomial::symbols() const {
  std::set<Symbol> symbols;
  for (const auto& [product, coefficient] : terms_) symbols.insert(product.begin(), product.end());
  return symbols;
}

std::optional<Polynomial::Linear> Polynomial::linear_in(Symbol symbol) const {
  if (is_lost_) return std::nullopt;
  Linear linear;
  for (const auto& [product, coefficient] : terms_) {
    Product others = product;
    const std::size_t power = std::erase(others, symbol);
    if (power > 1) return std::nullopt;
    (power == 1 ? linear.factor : linear.rest).add(others, coefficient);
  }
  return linear;
}

Polynomial Polynomial::with(Symbol symbol, const Polynomial& replacement) const {
  Polynomial result;
  result.is_lost_ = is_lost_;
  for (const auto& [product, coefficient] : terms_) {
    Polynomial term = coefficient;
    for (const Symbol each : product) term = term * (each == symbol ? replacement : of(each));
    result = std::move(result) + term;
  }
  return result;
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  a.is_lost_ = a.is_lost_ || b.is_lost_;
  for (const auto& [product, coefficient] : b.terms_) a.add(product, coefficient);
  return a;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  result.is_lost_ = a.is_lost_ || b.is_lost_;
  for (const auto& [left, left_coefficient] : a.terms_) {
    for (const auto& [right, right_coefficient] : b.terms_) {
      Polynomial::Product product;
      std::ranges::merge(left, right, std::back_inserter(product));
      std::int64_t coefficient = 0;
      if (__builtin_mul_overflow(left_coefficient, right_coefficient, &coefficient)) result.is_lost_ = true;
      result.add(product, coefficient);
    }
  }
  return result;
}

std::strong_ordering Polynomial::operator<=>(const Polynomial& other) const {
  return std::tie(is_lost_, terms_) <=> std::tie(other.is_lost_, other.terms_);
}

}  // namespace fanfold::ir
