#include "jobs/apply/factor.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "base/counted.h"
#include "base/error.h"
#include "base/function_ref.h"
#include "base/parallel.h"
#include "jobs/common/budget.h"
#include "net/wire.h"
#include "table/cell_text.h"
#include "table/keys/codec.h"

namespace fanfold::jobs {
namespace {

// From each value's text to its sort key.
using Values = std::map<std::string, std::string>;

void add_those_of_other_ranks(Values& values, table::Crew& crew) {
  net::WireWriter own;
  for (const auto& [cell, key] : values) own.put_text(cell).put_text(key);
  for (net::Rank from = 0; const std::string& message : crew.all_gather(own.bytes())) {
    for (net::WireReader reader(message, from++); reader.left() > 0;) {
      const std::string_view cell = reader.get_text();
      values.emplace(cell, reader.get_text());
    }
  }
}

// Of more than `most`, it keeps the first by their text, whichever thread or rank met them.
Values distinct_values(const table::Dataset& dataset, const std::string& column, std::size_t most, std::size_t memory,
                       std::string_view asker, FunctionRef<void()> on_overflow) {
  const table::Scan scan = dataset.scan(std::array{table::ColumnRequest{column, table::Reading::exact}});
  const arrow::DataType& type = *scan.fields().front()->type();
  if (!table::is_text(type) && !arrow::is_integer(type.id()) && type.id() != arrow::Type::BOOL &&
      type.id() != arrow::Type::NA) {
    fail<InputError>("{}: cat() takes text, integers or booleans, but column `{}` is of type {}", asker, column,
                     type.ToString());
  }
  const auto trim = [&](Values& values) {
    if (values.size() > most) on_overflow();
    while (values.size() > most) values.erase(std::prev(values.end()));
  };
  const table::KeyCodec codec(scan.fields());
  std::vector<Values> found(share_for_reading(scan, {.memory = memory}, 1).readers);
  table::Crew* const crew = dataset.crew();
  const auto pieces = crew != nullptr ? scan.pieces_of(crew->rank(), crew->ranks()) : scan.pieces_of(0, 1);
  parallel_for_on_workers(std::ssize(pieces), static_cast<int>(found.size()), [&](std::int64_t turn, int worker) {
    if (crew != nullptr) crew->throw_if_stopped();
    table::EncodedKeys key;
    std::string cell;
    scan.read(pieces[turn], [&](std::int64_t /*first_row*/, const arrow::ArrayVector& columns) {
      const arrow::Array& cells = *columns.front();
      const table::CellPrinter print = table::cell_printer(cells);
      for (std::int64_t row = 0; row < cells.length(); ++row) {
        if (cells.IsNull(row)) continue;
        cell.clear();
        print(row, cell);
        if (found[worker].contains(cell)) continue;
        codec.encode(std::array{cells.Slice(row, 1)}, 1, key);
        found[worker].emplace(cell, key[0]);
        trim(found[worker]);
      }
    });
  });
  Values all;
  for (Values& values : found) all.merge(values);
  trim(all);
  if (crew != nullptr) add_those_of_other_ranks(all, *crew);
  trim(all);
  return all;
}

}  // namespace

void Factor::learn_levels(const table::Dataset& dataset, const std::string& column,
                          const std::optional<std::string>& ref, std::size_t memory, std::string_view asker) {
  const Values values = distinct_values(dataset, column, kMostLevels, memory, asker, [&] {
    fail<InputError>("{}: cat({}) has more than {} levels, each of which would be a column; is it a key for --by?",
                     asker, column, with_separators(kMostLevels));
  });
  for (const auto& value : values) levels.push_back(value.first);
  std::ranges::sort(levels, {}, [&](const std::string& level) -> const std::string& { return values.at(level); });
  known = levels.size();
  if (!ref || levels.empty()) return;
  reference = std::ranges::find(levels, *ref) - levels.begin();
  if (reference == known) {
    fail<InputError>("{}: column `{}` has no level `{}` to be the reference; its levels are {}", asker, column, *ref,
                     table::list_of(levels));
  }
}

void Factor::note_unseen_levels(const table::Dataset& dataset, const std::string& column, std::size_t memory,
                                std::string_view asker) {
  for (const auto& value : distinct_values(dataset, column, 2 * kMostLevels, memory, asker, [] {})) {
    if (std::ranges::find(levels, value.first) == levels.end()) levels.push_back(value.first);
  }
}

std::string Factor::term(std::size_t level) const {
  return text("{}={}", name, level < levels.size() ? levels[level] : "...");
}

LevelCodes::LevelCodes(const Factor& factor) {
  for (const std::string& level : factor.levels) codes_.emplace(level, static_cast<double>(codes_.size()));
}

const double* LevelCodes::of(const arrow::Array& column, LargeVector<double>& codes) const {
  codes.resize(column.length());
  const table::CellPrinter print = table::cell_printer(column);
  std::string cell;
  for (std::int64_t row = 0; row < column.length(); ++row) {
    codes[row] = std::numeric_limits<double>::quiet_NaN();
    if (column.IsNull(row)) continue;
    cell.clear();
    print(row, cell);
    const auto found = codes_.find(cell);
    codes[row] = found != codes_.end() ? found->second : static_cast<double>(codes_.size());
  }
  return codes.data();
}

}  // namespace fanfold::jobs
