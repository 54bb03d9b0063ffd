#include "pool/volcano/quantity.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <optional>

#include "base/error.h"
#include "sched/snapshot.h"

namespace fanfold::pool::volcano {
namespace {

constexpr std::string_view kDigits = "0123456789";

struct Suffix {
  std::string_view name;
  int tens = 0;
  int twos = 0;
};

constexpr std::array<Suffix, 16> kSuffixes{{{"Ei", 0, 60},
                                            {"Pi", 0, 50},
                                            {"Ti", 0, 40},
                                            {"Gi", 0, 30},
                                            {"Mi", 0, 20},
                                            {"Ki", 0, 10},
                                            {"E", 18},
                                            {"P", 15},
                                            {"T", 12},
                                            {"G", 9},
                                            {"M", 6},
                                            {"k", 3},
                                            {"", 0},
                                            {"m", -3},
                                            {"u", -6},
                                            {"n", -9}}};

bool is_bytes(std::string_view resource) {
  return resource == sched::kMemory || resource.ends_with("storage") || resource.starts_with("hugepages-");
}

std::string_view take_digits(std::string_view& rest) {
  const std::string_view digits = rest.substr(0, rest.find_first_not_of(kDigits));
  rest.remove_prefix(digits.size());
  return digits;
}

// Whether it was a minus.
bool take_sign(std::string_view& rest) {
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  return negative;
}

std::optional<Suffix> parse_suffix(std::string_view rest) {
  const auto* named = std::ranges::find(kSuffixes, rest, &Suffix::name);
  if (named != kSuffixes.end()) return *named;
  if (!rest.starts_with('e') && !rest.starts_with('E')) return std::nullopt;
  rest.remove_prefix(1);
  const bool negative = take_sign(rest);
  const std::string_view digits = take_digits(rest);
  if (digits.empty() || !rest.empty()) return std::nullopt;
  int tens = std::numeric_limits<int>::max();  // stays if the exponent is larger still
  std::from_chars(digits.begin(), digits.end(), tens);
  return Suffix{.tens = negative ? -tens : tens};
}

void double_digits(std::string& digits) {
  int carry = 0;
  for (std::size_t at = digits.size(); at-- > 0;) {
    const int sum = 2 * (digits[at] - '0') + carry;
    digits[at] = static_cast<char>('0' + sum % 10);
    carry = sum / 10;
  }
  if (carry > 0) digits.insert(0, 1, '1');
}

}  // namespace

// The arithmetic is on decimal digits, so that 0.1 and 8Ei - 1 are both exact.
std::int64_t parse_quantity(std::string_view resource, std::string_view written) {
  std::string_view rest = written;
  const bool negative = take_sign(rest);
  std::string digits(take_digits(rest));
  std::int64_t whole_digits = std::ssize(digits);
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    digits += take_digits(rest);
  }
  const std::optional<Suffix> suffix = parse_suffix(rest);
  if (digits.empty() || !suffix) {
    fail<InputError>("`{}` is not a quantity; write it like {}", written,
                     resource == sched::kCpu ? "2, 0.5 or 500m"
                     : is_bytes(resource)    ? "512Mi, 2Gi, 1G or 1e9"
                                             : "1 or 8");
  }
  if (digits.find_first_not_of('0') == std::string::npos) return 0;
  if (negative) fail<InputError>("`{}` is negative", written);

  whole_digits -= std::ssize(digits);
  for (int step = 0; step < suffix->twos; ++step) double_digits(digits);
  whole_digits += std::ssize(digits) + suffix->tens + (resource == sched::kCpu ? 3 : 0);

  std::int64_t amount = 0;
  bool overflows = false;
  for (std::int64_t at = 0; at < whole_digits && !overflows; ++at) {
    overflows = __builtin_mul_overflow(amount, 10, &amount) ||
                __builtin_add_overflow(amount, at < std::ssize(digits) ? digits[at] - '0' : 0, &amount);
  }
  const bool has_fraction = digits.find_first_not_of('0', std::max<std::int64_t>(whole_digits, 0)) != std::string::npos;
  if (has_fraction && resource != sched::kCpu && !is_bytes(resource))
    fail<InputError>("`{}` is not a whole number, as an amount of `{}` must be", written, resource);
  if (overflows || __builtin_add_overflow(amount, has_fraction ? 1 : 0, &amount))
    fail<InputError>("`{}` is too large", written);
  return amount;
}

std::string format_quantity(std::string_view resource, std::int64_t amount) {
  if (resource == sched::kCpu) return amount % 1000 == 0 ? text("{}", amount / 1000) : text("{}m", amount);
  std::string shortest = text("{}", amount);
  if (!is_bytes(resource)) return shortest;
  for (const Suffix& suffix : kSuffixes) {
    std::int64_t unit = std::int64_t{1} << suffix.twos;
    for (int step = 0; step < suffix.tens; ++step) unit *= 10;
    if (amount % unit != 0) continue;
    std::string spelt = text("{}{}", amount / unit, suffix.name);
    if (spelt.size() < shortest.size()) shortest = std::move(spelt);
  }
  return shortest;
}

}  // namespace fanfold::pool::volcano
