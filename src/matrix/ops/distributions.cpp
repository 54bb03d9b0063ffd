// Distribution functions, their inverses and the gamma function, on Boost.Math.
#include <boost/math/distributions/chi_squared.hpp>
#include <boost/math/distributions/exponential.hpp>
#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/cellwise.h"
#include "matrix/ops/topics.h"

namespace fanfold::ops {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

namespace policies = boost::math::policies;
// Working in long double would be several times slower, for the last digit.
using Policy =
    policies::policy<policies::promote_double<false>, policies::overflow_error<policies::ignore_error>,
                     policies::domain_error<policies::ignore_error>, policies::pole_error<policies::ignore_error>>;

enum class Family : std::uint8_t { normal, t, chi_squared, f, exponential };

// One of a family's distribution functions, or its inverse.
struct Question {
  Family family;
  bool is_inverse;
  bool lower_tail;

  template <class Distribution>
  [[nodiscard]] double ask(const Distribution& distribution, double lowest, double x) const {
    using boost::math::complement;
    if (is_inverse) {
      if (x == 0 || x == 1) return (x == 0) == lower_tail ? lowest : kInfinity;
      return lower_tail ? quantile(distribution, x) : quantile(complement(distribution, x));
    }
    if (x <= lowest || x == kInfinity) return (x == kInfinity) == lower_tail ? 1 : 0;
    return lower_tail ? cdf(distribution, x) : cdf(complement(distribution, x));
  }

  [[nodiscard]] double answer(double x, double a, double b) const {
    namespace math = boost::math;
    if (std::isnan(x) || std::isnan(a) || std::isnan(b)) return kNaN;
    switch (family) {
      case Family::normal: return ask(math::normal_distribution<double, Policy>(a, b), -kInfinity, x);
      case Family::t: return ask(math::students_t_distribution<double, Policy>(a), -kInfinity, x);
      case Family::chi_squared: return ask(math::chi_squared_distribution<double, Policy>(a), 0, x);
      case Family::f: return ask(math::fisher_f_distribution<double, Policy>(a, b), 0, x);
      case Family::exponential: return ask(math::exponential_distribution<double, Policy>(a), 0, x);
    }
    return kNaN;
  }
};

// Each test lets NaN through, which gives NaN.
void require_parameter(const Arguments& arguments, std::size_t i, Family family) {
  const std::string_view name = arguments.op().parameters[i].name;
  if (!is_given(arguments, i)) fail<JobError>("`{}` needs `{}` for this distribution", arguments.op().name, name);
  if (name == "mean") {
    require_of_cells(arguments, i, "a finite number", [](double x) { return !std::isinf(x); });
  } else if (family == Family::t) {
    require_of_cells(arguments, i, "a number above 0", [](double x) { return !(x <= 0); });
  } else if (family == Family::chi_squared || family == Family::f) {
    // The time that these take grows with the degrees of freedom.
    require_of_cells(arguments, i, "a number above 0, up to 1e10,", [](double x) { return !(x <= 0 || x > 1e10); });
  } else {
    require_of_cells(arguments, i, "a finite number above 0", [](double x) { return !(x <= 0 || std::isinf(x)); });
  }
}

[[noreturn]] void too_extreme(const Arguments& arguments) {
  fail<JobError>("`{}` does not converge for arguments this extreme", arguments.op().name);
}

// The family's parameters start at argument `first`, and `lower.tail` is the last argument.
Value evaluate(const Arguments& arguments, Family family, bool is_inverse, std::size_t first) {
  const std::size_t last = family == Family::normal || family == Family::f ? first + 1 : first;
  for (std::size_t i = first; i <= last; ++i) require_parameter(arguments, i, family);
  if (is_inverse) {
    require_of_cells(arguments, 0, "a probability from 0 to 1", [](double p) { return !(p < 0 || p > 1); });
  }
  const Question question{family, is_inverse, boolean_argument(arguments, arguments.size() - 1)};
  const int cost = family == Family::normal || family == Family::exponential ? 32 : 512;
  try {
    return map_cells(arguments, {0, first, last}, cost,
                     [&](double x, double a, double b) { return question.answer(x, a, b); });
  } catch (const boost::math::evaluation_error&) {
    too_extreme(arguments);
  } catch (const boost::math::rounding_error&) {
    too_extreme(arguments);
  }
}

template <Family kFamily, bool kInverse>
Value of_family(const Arguments& arguments) {
  return evaluate(arguments, kFamily, kInverse, 1);
}

template <bool kInverse>
Value of_named_family(const Arguments& arguments) {
  constexpr std::array<std::size_t, 5> kFirstParameter{2, 4, 4, 5, 7};
  const std::size_t choice = choice_argument(arguments, 1, {"normal", "t", "chisq", "f", "exp"});
  return evaluate(arguments, static_cast<Family>(choice), kInverse, kFirstParameter[choice]);
}

Value log_gamma(const Arguments& arguments) {
  return map_cells(arguments, {0}, 32, [](double x, double, double) {
    int sign = 0;
    return lgamma_r(x, &sign);
  });
}

Value digamma(const Arguments& arguments) {
  return map_cells(arguments, {0}, 32, [](double x, double, double) {
    if (!std::isfinite(x)) return x > 0 ? x : kNaN;
    return x <= 0 && x == std::floor(x) ? kNaN : boost::math::digamma(x, Policy());
  });
}

template <Family kFamily>
void add_family(Table& table, std::string_view function, std::string_view inverse, std::vector<Parameter> parameters) {
  parameters.insert(parameters.begin(), {"target"});
  parameters.push_back({"lower.tail", Value(true)});
  table.push_back({function, parameters, Form::any, of_family<kFamily, false>});
  table.push_back({inverse, parameters, Form::any, of_family<kFamily, true>});
}

}  // namespace

Table distribution_operators() {
  const Parameter mean{"mean", Value(0.0)};
  const Parameter sd{"sd", Value(1.0)};
  const Parameter rate{"rate", Value(1.0)};
  const std::vector<Parameter> of_all_families{{"target"},
                                               {"dist"},
                                               mean,
                                               sd,
                                               {"df", omitted()},
                                               {"df1", omitted()},
                                               {"df2", omitted()},
                                               rate,
                                               {"lower.tail", Value(true)}};
  Table table{
      {"cdf", of_all_families, Form::any, of_named_family<false>},
      {"icdf", of_all_families, Form::any, of_named_family<true>},
      {"lgamma", {{"x"}}, Form::any, log_gamma},
      {"digamma", {{"x"}}, Form::any, digamma},
  };
  add_family<Family::normal>(table, "pnorm", "qnorm", {mean, sd});
  add_family<Family::t>(table, "pt", "qt", {{"df"}});
  add_family<Family::chi_squared>(table, "pchisq", "qchisq", {{"df"}});
  add_family<Family::f>(table, "pf", "qf", {{"df1"}, {"df2"}});
  add_family<Family::exponential>(table, "pexp", "qexp", {rate});
  return table;
}

}  // namespace fanfold::ops
