#include "matrix/stripes.h"

#include <charconv>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "base/error.h"

namespace fanfold {
namespace {

constexpr Index kDefaultLeastCells = Index{1} << 20;
constexpr const char* kVariable = "FANFOLD_SPLIT_CELLS";

const char* setting() noexcept { return std::getenv(kVariable); }  // NOLINT(concurrency-mt-unsafe)

std::optional<Index> chosen_least_cells() noexcept {
  if (setting() == nullptr || *setting() == '\0') return kDefaultLeastCells;
  const std::string_view written = setting();
  Index cells = 0;
  const auto [end, error] = std::from_chars(written.begin(), written.end(), cells);
  return error == std::errc() && end == written.end() && cells > 0 ? std::optional(cells) : std::nullopt;
}

}  // namespace

const double Stripes::least_cells =
    static_cast<double>(std::min(chosen_least_cells().value_or(kDefaultLeastCells), kDefaultLeastCells));

Index least_split_cells() {
  const std::optional<Index> cells = chosen_least_cells();
  if (!cells) fail<InputError>("{} must be a number of cells above 0, not `{}`", kVariable, setting());
  return *cells;
}

Stripes::Stripes(Index rows) : rows_(rows) {
  constexpr Index kWholeVectors = 32;
  constexpr Index kManyRows = Index{1} << 19;
  // A setting that asks for tiny matrices to be split gets tiny stripes.
  unit_ = least_cells < kWholeVectors * kWholeVectors && rows < 8 * kWholeVectors ? 1 : kWholeVectors;
  count_ = std::clamp<Index>(rows / std::max<Index>(2, unit_), 1, rows < kManyRows ? 64 : 256);
}

}  // namespace fanfold
