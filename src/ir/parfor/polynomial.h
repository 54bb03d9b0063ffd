#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

namespace fanfold::ir {

// Stands for a value that is not known until the program runs.
using Symbol = std::uint32_t;

// A sum of products of symbols, with whole coefficients. One that outgrows its limits is marked as lost, and so is
// whatever is computed from it.
class Polynomial {
 public:
  using Product = std::vector<Symbol>;  // sorted
  struct Linear;

  Polynomial(std::int64_t constant = 0) { add({}, constant); }
  static Polynomial of(Symbol symbol);

  [[nodiscard]] bool is_lost() const { return is_lost_; }
  [[nodiscard]] const std::map<Product, std::int64_t>& terms() const { return terms_; }
  [[nodiscard]] std::optional<std::int64_t> constant() const;
  [[nodiscard]] std::set<Symbol> symbols() const;
  // Empty if the symbol is raised to a power.
  [[nodiscard]] std::optional<Linear> linear_in(Symbol symbol) const;
  [[nodiscard]] Polynomial with(Symbol symbol, const Polynomial& replacement) const;

  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator-(const Polynomial& a) { return a * -1; }
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + -b; }
  std::strong_ordering operator<=>(const Polynomial& other) const;
  bool operator==(const Polynomial& other) const = default;

 private:
  void add(const Product& product, std::int64_t coefficient);

  std::map<Product, std::int64_t> terms_;  // none is zero
  bool is_lost_ = false;
};

// factor * symbol + rest
struct Polynomial::Linear {
  Polynomial factor;
  Polynomial rest;
};

}  // namespace fanfold::ir
