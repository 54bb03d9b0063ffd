#include "matrix/print_format.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/error.h"
#include "matrix/convert.h"
#include "matrix/long_text.h"
#include "matrix/number_text.h"

namespace fanfold {
namespace {

struct Field {
  std::string_view whole;  // "%-8.3f"
  std::string_view flags;
  std::size_t width = 0;
  std::optional<std::size_t> precision;

  [[nodiscard]] char letter() const { return whole.back(); }
  [[nodiscard]] bool has(char flag) const { return flags.find(flag) != std::string_view::npos; }
};

std::string_view take_while(std::string_view& rest, std::string_view allowed) {
  const std::string_view taken = rest.substr(0, rest.find_first_not_of(allowed));
  rest.remove_prefix(taken.size());
  return taken;
}

std::size_t take_size(std::string_view& rest) {
  constexpr std::size_t kMostDigits = 4;
  const std::string_view digits = take_while(rest, "0123456789");
  if (digits.size() > kMostDigits) fail<JobError>("the width or precision {} in a format is too large", digits);
  return parse_integer(digits).value_or(0);
}

// `format` starts with the percent sign.
Field parse_field(std::string_view format) {
  std::string_view rest = format.substr(1);
  Field field;
  field.flags = take_while(rest, "-+0, ");
  field.width = take_size(rest);
  if (!take_while(rest, ".").empty()) field.precision = take_size(rest);
  field.whole = format.substr(0, format.size() - rest.size() + 1);
  if (rest.empty() || std::string_view("dxfegsbn%").find(rest.front()) == std::string_view::npos) {
    fail<JobError>("{} is not a known format; use %d, %x, %f, %e, %g, %s, %b, %n or %%", in_quotes(field.whole));
  }
  return field;
}

// Java rounds a double's shortest digits half up, so 0.25 becomes 0.3 and 2.345 becomes 2.35.
std::string rounded(double magnitude, char letter, std::size_t precision) {
  constexpr std::size_t kExactDigits = 15;
  const auto show = [&](double value, std::size_t digits) {
    return letter == 'f' ? text("{:.{}f}", value, digits) : text("{:.{}e}", value, digits);
  };
  const std::string longer = show(magnitude, precision + 1);
  const std::string_view digits = std::string_view(longer).substr(0, longer.find('e'));
  const bool is_half = digits.size() <= kExactDigits && digits.back() == '5' && parse_real(longer) == magnitude;
  return show(is_half ? std::nextafter(magnitude, HUGE_VAL) : magnitude, precision);
}

std::string real_digits(const Field& field, double magnitude) {
  if (!std::isfinite(magnitude)) return real_text(magnitude);
  const std::size_t precision = field.precision.value_or(6);
  if (field.letter() != 'g') return rounded(magnitude, field.letter(), precision);
  const auto decimals = std::max<std::int64_t>(1, static_cast<std::int64_t>(precision)) - 1;
  std::string scientific = rounded(magnitude, 'e', decimals);
  const std::int64_t exponent = parse_integer(scientific.substr(scientific.find('e') + 1)).value_or(0);
  return exponent < -4 || exponent > decimals ? scientific : rounded(magnitude, 'f', decimals - exponent);
}

std::string number_field(const Field& field, const Value& value) {
  const bool whole = field.letter() == 'd' || field.letter() == 'x';
  if (!value.is_number() || (whole && value.number() != std::trunc(value.number()))) {
    fail<JobError>("the format {} needs {}, not {}", field.whole, whole ? "an integer" : "a number", describe(value));
  }
  const double number = value.number();
  if (field.letter() == 'x') return text("{:x}", static_cast<std::uint64_t>(to_integer(value, field.whole)));
  std::string digits = whole && value.is(Kind::integer) ? std::to_string(value.integer()).substr(number < 0 ? 1 : 0)
                       : whole ? real_digits({.whole = "%f", .precision = 0}, std::fabs(number))
                               : real_digits(field, std::fabs(number));
  if (field.has(',') && std::isfinite(number)) {
    for (auto at = std::min(digits.find_first_of(".e"), digits.size()); at > 3; at -= 3) digits.insert(at - 3, ",");
  }
  std::string sign;
  if (field.has(' ')) sign = " ";
  if (field.has('+')) sign = "+";
  if (std::signbit(number) && !std::isnan(number)) sign = "-";
  if (field.has('0') && std::isfinite(number)) {
    digits.insert(0, field.width - std::min(field.width, sign.size() + digits.size()), '0');
  }
  return sign + digits;
}

std::string field_text(const Field& field, const Value& value) {
  if (field.letter() != 's' && field.letter() != 'b') return number_field(field, value);
  const bool as_truth = field.letter() == 'b' || value.is(Kind::boolean);
  const std::string shown = as_truth ? text("{}", to_boolean(value, "the value for %b")) : to_text(value);
  return field.precision ? text("{:.{}}", shown, *field.precision) : shown;
}

}  // namespace

std::string fill_format(std::string_view format, std::span<const Value> values) {
  std::string out;
  std::size_t used = 0;
  for (std::size_t at = 0; (at = format.find('%')) != std::string_view::npos;) {
    out += format.substr(0, at);
    const Field field = parse_field(format.substr(at));
    format.remove_prefix(at + field.whole.size());
    if (field.letter() == '%' || field.letter() == 'n') {
      out += field.letter() == 'n' ? '\n' : '%';
      continue;
    }
    if (used == values.size()) fail<JobError>("the format has more fields than the {} values given", values.size());
    const std::string shown = field_text(field, values[used++]);
    append_text(out, field.has('-') ? text("{:<{}}", shown, field.width) : text("{:>{}}", shown, field.width));
  }
  if (used < values.size()) {
    fail<JobError>("the format has fields for {} of the {} values given; join text with `+`", used, values.size());
  }
  return out += format;
}

}  // namespace fanfold
