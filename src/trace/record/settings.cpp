#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "trace/record/recording.h"
#include "trace/record/system.h"

namespace fanfold::trace {
namespace {

// The launcher that is nearest to the process comes first. Under mpirun inside a Slurm allocation, every rank inherits
// the SLURM_PROCID of the batch script or of its node's daemon.
constexpr std::array kRankVariables{"FANFOLD_TRACE_RANK", "FANFOLD_RANK", "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK",
                                    "PMI_RANK",           "PMIX_RANK",    "PALS_RANKID",          "SLURM_PROCID"};

// An empty variable counts as unset.
struct Variable {
  explicit Variable(const char* variable) : name(variable) {
    if (const char* found = std::getenv(variable)) value = found;
  }

  explicit operator bool() const { return !value.empty(); }

  [[noreturn]] void refuse(std::string_view expected) const {
    throw std::invalid_argument(std::string(name) + " is `" + std::string(value) + "`, but must be " +
                                std::string(expected));
  }

  std::string_view name;
  std::string_view value;
};

template <class Number>
std::optional<Number> unsigned_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_whole = error == std::errc() && end == text.data() + text.size();
  return is_whole && !text.starts_with('-') && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

int rank_from(const Variable& variable) {
  const auto rank = unsigned_number<int>(variable.value);
  if (!rank) variable.refuse("a rank: a whole number from 0");
  return *rank;
}

double seconds_from(const Variable& variable) {
  const auto seconds = unsigned_number<double>(variable.value);
  if (!seconds) variable.refuse("a number of seconds, such as 10 or 0.5");
  return *seconds;
}

// The range, from 2001 to 2096, catches durations and times in other units. A double would lose the nanoseconds.
std::int64_t zero_from(const Variable& variable) {
  const std::size_t point = std::min(variable.value.find('.'), variable.value.size());
  const auto seconds = unsigned_number<std::int64_t>(variable.value.substr(0, point));
  std::string fraction(variable.value.substr(std::min(point + 1, variable.value.size())));
  if (!seconds || *seconds < 1'000'000'000 || *seconds >= 4'000'000'000 ||
      fraction.find_first_not_of("0123456789") != std::string::npos) {
    variable.refuse("a Unix time in seconds, as `date +%s.%N` prints it");
  }
  fraction.resize(9, '0');
  return *seconds * kSecond + *unsigned_number<std::int64_t>(fraction);
}

// The units of fanfold's --memory, whose parser this library cannot link.
std::optional<double> bytes_in(std::string_view written) {
  std::string unit(written.substr(written.starts_with(' ') ? 1 : 0));
  for (char& letter : unit) letter |= 'a' - 'A';
  if (unit.empty() || unit == "b") return 1;
  double binary = 1;
  double decimal = 1;
  for (const std::string prefix : {"k", "m", "g"}) {
    binary *= 1024;
    decimal *= 1000;
    if (unit == prefix || unit == prefix + "ib") return binary;
    if (unit == prefix + "b") return decimal;
  }
  return std::nullopt;
}

std::uint64_t size_from(const Variable& variable) {
  const std::size_t digits = std::min(variable.value.find_first_not_of("0123456789."), variable.value.size());
  const double bytes = unsigned_number<double>(variable.value.substr(0, digits)).value_or(0) *
                       bytes_in(variable.value.substr(digits)).value_or(0);
  if (bytes < Settings::kLeastBytes || bytes > Settings::kMostBytes) variable.refuse("a size from 128KiB to 64GiB");
  return static_cast<std::uint64_t>(bytes);
}

void read_variables(Settings& settings) {
  settings.folder = Variable("FANFOLD_TRACE").value;
  if (const Variable role{"FANFOLD_TRACE_ROLE"}) settings.role = role.value;
  if (const Variable zero{"FANFOLD_TRACE_ZERO"}) settings.zero = zero_from(zero);
  if (const Variable save_at{"FANFOLD_TRACE_SAVE_AT"}) settings.save_at = seconds_from(save_at);
  if (const Variable sync{"FANFOLD_TRACE_SYNC"}) settings.sync_seconds = seconds_from(sync);
  if (const Variable size{"FANFOLD_TRACE_MAX_SIZE"}) settings.most_bytes = size_from(size);
  for (const char* name : kRankVariables) {
    if (const Variable rank{name}) {
      settings.rank = rank_from(rank);
      break;
    }
  }
}

}  // namespace

Settings Settings::from_environment() {
  Settings settings;
  try {
    read_variables(settings);
  } catch (const std::invalid_argument& error) {
    settings.refusal = error.what();
  }
  return settings;
}

}  // namespace fanfold::trace
