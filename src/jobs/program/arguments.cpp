#include "jobs/program/arguments.h"

#include <algorithm>
#include <cmath>

#include "base/counted.h"
#include "base/error.h"
#include "matrix/borrowed.h"
#include "matrix/convert.h"
#include "matrix/sparse/builder.h"
#include "matrix/sparse/storage.h"

namespace fanfold::jobs {
namespace {

// Converts one argument.
class Converter {
 public:
  Converter(const dml::Signature& function, const dml::Signature::Input& parameter, bool& has_sparse)
      : function_(function), parameter_(parameter), has_sparse_(has_sparse) {}

  // Stricter than a call in a script, which would cut 2.5 to 2, and turn text into numbers and back.
  Value convert(const Datum& datum) {
    Value value = value_of(datum);
    const auto require = [&](bool holds, std::string_view needed) {
      if (!holds) refuse(text("must be {}, not {}", needed, describe(value)));
    };
    switch (parameter_.type) {
      case Type::any: break;
      case Type::scalar: require(value.is_scalar(), "a scalar"); break;
      case Type::list: require(value.is(Kind::list), "a list"); break;
      case Type::matrix: require(value.is(Kind::matrix), "a matrix"); break;
      case Type::string: require(value.is(Kind::string), "a string"); break;
      case Type::real: require(value.is_number(), "a number"); return Value(value.number());
      case Type::integer: require(value.is_number(), "an integer"); return Value(whole(value));
      case Type::boolean:
        require(value.is_number(), "a boolean");
        if (value.number() != 0 && value.number() != 1) refuse("must be a boolean, not " + to_text(value));
        return Value(value.number() != 0);
    }
    return value;
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    fail<InputError>("argument `{}` of `{}` {}", parameter_.name, function_.name, why);
  }

  [[nodiscard]] std::int64_t whole(const Value& number) const {
    if (!number.is(Kind::real)) return number.integer();
    const double real = number.real();
    if (real != std::trunc(real) || std::fabs(real) >= 0x1p63)
      refuse("must be an integer of up to 64 bits, not " + to_text(number));
    return static_cast<std::int64_t>(real);
  }

  Value value_of(const Datum& datum) {
    return std::visit([this](const auto& each) { return Value(from(each)); }, datum.is);
  }

  template <class Scalar>
  static Scalar from(const Scalar& scalar) {
    return scalar;
  }

  [[nodiscard]] Value from(std::monostate /*nothing*/) const { refuse("has an entry with no value"); }

  List from(const DatumList& given) {
    if (++depth_ > DatumList::kDeepest) refuse(text("has lists nested more than {} deep", DatumList::kDeepest));
    if (!given.names.empty() && given.names.size() != given.entries.size())
      refuse(text("has a list of {} with {}", given.entries.size(), counted(std::ssize(given.names), "name")));
    List list{.names = given.names};
    for (const Datum& entry : given.entries) list.entries.push_back(value_of(entry));
    --depth_;
    return list;
  }

  [[nodiscard]] Matrix from(const DenseMatrix& given) const {
    Index size = 0;
    if (given.rows < 0 || given.cols < 0 || __builtin_mul_overflow(given.rows, given.cols, &size) ||
        size != std::ssize(given.cells)) {
      refuse(text("has the shape {}x{}, but {}", given.rows, given.cols, counted(std::ssize(given.cells), "cell")));
    }
    if (size > sparse::kAlwaysDenseCells) return borrowed_matrix(given.rows, given.cols, given.cells.data());
    Matrix copy = Matrix::uninitialized(given.rows, given.cols);
    std::ranges::copy(given.cells, copy.mutable_data());
    return copy;
  }

  Matrix from(const CsrMatrix& given) {
    has_sparse_ = true;
    if (given.rows < 0 || given.cols < 0 || std::max(given.rows, given.cols) > sparse::kMostColumns) {
      refuse(text("has the shape {}x{}, but a sparse matrix has from 0 to {} rows and columns", given.rows, given.cols,
                  sparse::kMostColumns));
    }
    // The caller's other threads could change an index, so each is read once, and checked afterwards.
    const auto starts = std::visit([](auto all) { return LargeVector<Index>(all.begin(), all.end()); }, given.starts);
    return std::visit([&](auto columns) { return compressed(given, starts, columns); }, given.columns);
  }

  template <class Number>
  [[nodiscard]] Matrix compressed(const CsrMatrix& given, const LargeVector<Index>& starts,
                                  std::span<const Number> columns) const {
    const auto malformed = [&](const std::string& why) { refuse("is a malformed sparse matrix: " + why); };
    if (std::ssize(starts) != given.rows + 1)
      malformed(text("{} need {} starts, not {}", counted(given.rows, "row"), given.rows + 1, starts.size()));
    if (starts.front() != 0 || !std::ranges::is_sorted(starts)) malformed("its rows' starts do not rise from 0");
    if (starts.back() > std::min(std::ssize(columns), std::ssize(given.values)))
      malformed(text("its rows end at entry {}, beyond its indices or values", starts.back()));

    const auto write = [&](Index begin, Index end, sparse::RowWriter& writer) {
      writer.reserve(starts[end] - starts[begin]);
      std::vector<std::pair<Index, double>> entries;
      for (Index row = begin; row < end; ++row) {
        entries.clear();
        for (Index at = starts[row]; at < starts[row + 1]; ++at) entries.emplace_back(columns[at], given.values[at]);
        constexpr auto kColumn = &std::pair<Index, double>::first;
        if (!std::ranges::is_sorted(entries, {}, kColumn)) std::ranges::stable_sort(entries, {}, kColumn);
        for (auto entry = entries.begin(); entry != entries.end();) {
          auto [column, sum] = *entry;
          if (column < 0 || column >= given.cols)
            malformed(text("it has {}, but an entry at index {}", counted(given.cols, "column"), column));
          for (++entry; entry != entries.end() && entry->first == column; ++entry) sum += entry->second;
          writer.add(column, sum);
        }
        writer.end_row();
      }
    };
    return sparse::stored(given.rows, given.cols,
                          sparse::write_rows(given.rows, sparse::cost_per_row(given.rows, starts.back()), write));
  }

  const dml::Signature& function_;
  const dml::Signature::Input& parameter_;
  bool& has_sparse_;
  int depth_ = 0;
};

}  // namespace

CallArguments::CallArguments(const dml::Signature& signature, std::span<const Datum> given)
    : values(signature.inputs.size()) {
  if (given.size() > values.size()) {
    fail<InputError>("`{}` takes at most {}, but got {}", signature.name, counted(std::ssize(values), "argument"),
                     given.size());
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const dml::Signature::Input& parameter = signature.inputs[i];
    if (i < given.size() && !std::holds_alternative<std::monostate>(given[i].is)) {
      values[i] = Converter(signature, parameter, has_sparse).convert(given[i]);
    } else if (!parameter.has_default) {
      fail<InputError>("`{}` needs an argument for `{}`", signature.name, parameter.name);
    }
  }
}

bool owns_memory(const Datum& datum) {
  if (const auto* dense = std::get_if<DenseMatrix>(&datum.is)) return dense->owner != nullptr;
  if (const auto* sparse = std::get_if<CsrMatrix>(&datum.is)) return sparse->owner != nullptr;
  const auto* list = std::get_if<DatumList>(&datum.is);
  return list == nullptr || std::ranges::all_of(list->entries, owns_memory);
}

}  // namespace fanfold::jobs
