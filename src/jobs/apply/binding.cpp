#include "jobs/apply/binding.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "jobs/apply/column_choice.h"

namespace fanfold::jobs {
namespace {

using Item = ColumnSelection::Item;

std::string asker_of(const BoundMatrix& matrix) { return "--arg " + matrix.parameter; }

// A fit and its twin may declare one setting with different types.
std::string literal_for(Type type, const Value& recorded) {
  if (recorded.is(Kind::string)) return recorded.string();
  if (recorded.is(Kind::integer)) return std::to_string(recorded.integer());
  if (recorded.is(Kind::boolean) && type != Type::integer && type != Type::real) {
    return recorded.boolean() ? "TRUE" : "FALSE";
  }
  const bool is_whole = recorded.number() == std::floor(recorded.number());
  return is_whole && (type == Type::boolean || type == Type::integer) ? text("{:.0f}", recorded.number())
                                                                      : text("{:#}", recorded.number());
}

}  // namespace

class Binder {
 public:
  Binder(Call& call, const table::Dataset& input, std::span<const SideTable> sides, const ApplyOptions& options,
         std::size_t memory)
      : call_(call), input_(input), sides_(sides), options_(options), memory_(memory) {}

  void bind() {
    for (std::size_t input = 0; input < call_.bindings_.size(); ++input) {
      if (!call_.bindings_[input]) bind_from_models(input);
    }
    call_.require_all_bound(", or bring a table that has such a column with --with");
    // The input's own matrices come first, since their factors' levels hold for the others.
    std::ranges::stable_sort(call_.matrices_, {}, [&](const BoundMatrix& matrix) {
      return std::pair(!matrix.selection.table.empty(), call_.input_named(matrix.parameter));
    });
    for (BoundMatrix& matrix : call_.matrices_) {
      matrix.side = side_of(matrix);
      respell(matrix.selection, table_of(matrix), asker_of(matrix));
    }
    for (std::size_t side = 0; side < sides_.size(); ++side) require_use_of(side);

    std::vector<std::vector<std::string>> taken;
    for (const BoundMatrix& matrix : call_.matrices_) taken.push_back(columns_in_use(matrix.side));
    for (std::size_t at = 0; at < taken.size(); ++at) settle_columns(call_.matrices_[at], std::move(taken[at]));
    for (const BoundMatrix& matrix : call_.matrices_) {
      call_.bindings_[call_.input_named(matrix.parameter)] = dml::Columns{call_.width_of(matrix)};
    }
    if (!options_.time.empty()) call_.find_continuation(sides_);
  }

 private:
  [[nodiscard]] const table::Dataset& table_of(const BoundMatrix& matrix) const {
    return matrix.side ? *sides_[*matrix.side].dataset : input_;
  }

  // A column comes before what the metadata records.
  void bind_from_models(std::size_t at) {
    const dml::Signature::Input& input = call_.signature().inputs[at];
    for (std::size_t side = 0; side < sides_.size(); ++side) {
      if (sides_[side].stores(input.name)) bind_stored(at, side);
    }
    for (const SideTable& side : sides_) {
      if (call_.bindings_[at] || !side.holds_models()) continue;
      if (input.type == Type::matrix) refuse_spread(input.name, side);
      if (!side.description) continue;
      const auto scalar = side.description->arguments.find(input.name);
      const auto columns = side.description->columns.find(input.name);
      if (input.type != Type::matrix && scalar != side.description->arguments.end()) {
        call_.bind_literal(at, literal_for(input.type, scalar->second), text("--with `{}`", side.path));
      } else if (input.type == Type::matrix && !input.has_default && columns != side.description->columns.end()) {
        call_.matrices_.push_back({input.name, selection_of(columns->second)});
        const auto table = side.description->tables.find(input.name);
        if (table != side.description->tables.end()) call_.matrices_.back().selection.table = table->second;
        call_.bindings_[at] = dml::Columns{};
      }
    }
  }

  void bind_stored(std::size_t at, std::size_t side) {
    const dml::Signature::Input& input = call_.signature().inputs[at];
    const SideTable& table = sides_[side];
    if (call_.bindings_[at]) {
      fail<InputError>("--with: both `{}` and `{}` have a column `{}`", sides_[call_.stored_.back().side].path,
                       table.path, input.name);
    }
    if (input.type > Type::real && input.type != Type::matrix) {
      fail<InputError>(
          "--with: `{0}` has a column `{1}`, but only a Matrix, Double, Integer or Boolean can differ between keys; "
          "pass --arg {1}=VALUE",
          table.path, input.name);
    }
    StoredArgument& stored = call_.stored_.emplace_back(input.name, side, input.type == Type::matrix);
    if (table.description && table.description->terms.contains(input.name)) {
      stored.terms = table.description->terms.at(input.name);
    }
    if (stored.is_matrix) {
      call_.bindings_[at] = dml::Columns{1};
    } else {
      call_.bindings_[at] = dml::Cell{};
    }
  }

  // Leaving such a parameter at its default would give wrong answers without a word.
  static void refuse_spread(const std::string& parameter, const SideTable& side) {
    if (!side.has_column("_rows") || side.has_column("_cols")) return;
    for (const std::string& column : side.dataset->column_names()) {
      if (!column.starts_with(parameter + "_") || std::ranges::count(side.keys, column) > 0) continue;
      fail<InputError>(
          "--with: `{}` has the matrix `{}` spread into columns such as `{}`, which loses its shape; write the models "
          "as Parquet or Arrow, without --wide",
          side.path, parameter, column);
    }
  }

  [[nodiscard]] std::optional<std::size_t> side_of(const BoundMatrix& matrix) const {
    const std::string& name = matrix.selection.table;
    if (name.empty()) return std::nullopt;
    const auto side = std::ranges::find(sides_, name, &SideTable::name);
    if (side != sides_.end()) return side - sides_.begin();
    fail<InputError>(
        "{0}: no table is named `{1}`; pass --with {1}=FILE or, if the colon is part of a column's name, put the name "
        "in backquotes",
        asker_of(matrix), name);
  }

  void require_use_of(std::size_t side) const {
    const SideTable& table = sides_[side];
    if (std::ranges::count(call_.stored_, side, &StoredArgument::side) > 0) return;
    if (std::ranges::count(call_.matrices_, std::optional(side), &BoundMatrix::side) > 0) return;
    if (!table.holds_models()) {
      fail<InputError>("--with: nothing uses the table `{0}`; bind its columns, as in --arg Xnew={0}:COLUMNS",
                       table.name);
    }
    fail<InputError>("--with: no column of `{}` is named like an unbound parameter of `{}`\n  its columns are {}",
                     table.path, call_.signature().name, table::list_of(table.dataset->column_names()));
  }

  // What patterns leave out.
  [[nodiscard]] std::vector<std::string> columns_in_use(std::optional<std::size_t> side) const {
    std::vector<std::string> names = side ? sides_[*side].keys : options_.by;
    if (!options_.time.empty())
      names.push_back(side ? sides_[*side].find_column(options_.time).value_or("") : options_.time);
    for (const BoundMatrix& matrix : call_.matrices_) {
      for (const Item& item : matrix.selection.items) {
        if (matrix.side == side && item.kind != Item::Kind::pattern) names.push_back(item.text);
      }
    }
    return names;
  }

  void settle_columns(BoundMatrix& matrix, std::vector<std::string> taken) {
    expand_patterns(matrix.selection, table_of(matrix), std::move(taken), asker_of(matrix));
    follow_same_columns(matrix);
    require_columns_of(matrix.parameter, matrix);
    if (constexpr std::string_view kNew = "new"; !sides_.empty() && matrix.parameter.ends_with(kNew)) {
      require_columns_of(matrix.parameter.substr(0, matrix.parameter.size() - kNew.size()), matrix);
    }
    matrix.first_word = words_[matrix.side];
    words_[matrix.side] += matrix.selection.items.size();
    for (const Item& item : matrix.selection.items) {
      BoundColumn& column = matrix.columns.emplace_back(item.text);
      if (item.kind == Item::Kind::factor) column.factor = factor_for(item, matrix);
      matrix.has_factors |= column.factor.has_value();
    }
  }

  // A column has one set of levels and one reference, wherever it is bound.
  std::size_t factor_for(const Item& item, const BoundMatrix& matrix) {
    std::vector<Factor>& factors = call_.factors_;
    auto factor = std::ranges::find_if(factors, [&](const Factor& each) {
      return matrix.side || each.is_from_model ? is_same_name(each.name, item.text) : each.name == item.text;
    });
    if (factor == factors.end()) {
      const std::optional<Factor> trained = trained_factor(item.text);
      factor = factors.insert(factors.end(), trained.value_or(Factor{item.text}));
      if (!trained) {
        factor->learn_levels(table_of(matrix), item.text, item.reference, memory_, asker_of(matrix));
        return factors.size() - 1;
      }
    }
    if (item.reference && factor->known > 0 && *item.reference != factor->levels[factor->reference]) {
      fail<InputError>("{}: cat({}) already has the reference `{}`", asker_of(matrix), item.text,
                       factor->levels[factor->reference]);
    }
    factor->note_unseen_levels(table_of(matrix), item.text, memory_, asker_of(matrix));
    return factor - factors.begin();
  }

  [[nodiscard]] std::optional<Factor> trained_factor(const std::string& name) const {
    std::optional<Factor> found;
    for (const SideTable& side : sides_) {
      if (side.holds_models() && !side.description && side.has_column("_cols")) {
        fail<InputError>(
            "--with: `{}` has lost the metadata that holds the levels for cat({}); use the file as "
            "fanfold wrote it",
            side.path, name);
      }
      if (!side.description) continue;
      for (const auto& [parameter, columns] : side.description->columns) {
        for (const ModelFile::Column& column : columns) {
          if (!column.factor || !is_same_name(column.name, name)) continue;
          if (found && (found->levels != column.factor->levels || found->reference != column.factor->reference)) {
            fail<InputError>("--with: the model files differ in the levels of cat({})", name);
          }
          found = column.factor;
        }
      }
    }
    return found;
  }

  // Other rows with the very columns of a fit can only be meant to go with them.
  void follow_same_columns(BoundMatrix& matrix) const {
    for (const BoundMatrix& own : call_.matrices_) {
      if (matrix.side && !own.side) order_like(matrix.selection, own.selection);
    }
    for (const SideTable& side : sides_) {
      if (!side.description) continue;
      for (const auto& fit : side.description->columns) order_like(matrix.selection, selection_of(fit.second));
    }
  }

  // Those that `parameter` had in a stored fit or, for a named table's rows, has from the input.
  void require_columns_of(const std::string& parameter, BoundMatrix& matrix) const {
    for (const SideTable& side : sides_) {
      if (!side.description || !side.description->columns.contains(parameter)) continue;
      order_as_trained(matrix.selection, selection_of(side.description->columns.at(parameter)),
                       text("{}: the models in `{}` were", asker_of(matrix), side.path));
    }
    const auto own = std::ranges::find(call_.matrices_, parameter, &BoundMatrix::parameter);
    if (!matrix.side || own == call_.matrices_.end() || own->side) return;
    ColumnSelection wanted = own->selection;
    for (std::size_t at = 0; at < wanted.items.size(); ++at) {
      const std::optional<std::size_t> factor = own->columns[at].factor;
      if (factor) wanted.items[at].reference = call_.factors_[*factor].reference_level();
    }
    order_as_trained(matrix.selection, wanted, text("{}: `{}` is", asker_of(matrix), parameter));
  }

  Call& call_;
  const table::Dataset& input_;
  std::span<const SideTable> sides_;
  const ApplyOptions& options_;
  std::size_t memory_;
  std::map<std::optional<std::size_t>, std::size_t> words_;  // bound so far, by table
};

void bind_to_tables(Call& call, const table::Dataset& input, std::span<const SideTable> sides,
                    const ApplyOptions& options, std::size_t memory, const table::Warn& warn) {
  Binder(call, input, sides, options, memory).bind();
  for (const SideTable& side : sides) {
    if (!side.holds_models() || side.description || !side.has_column("_cols")) continue;
    warn(
        text("`{}` does not record one way in which its models were fitted, so the columns are taken as given, and "
             "settings such as a link are not taken from it",
             side.path));
  }
}

}  // namespace fanfold::jobs
