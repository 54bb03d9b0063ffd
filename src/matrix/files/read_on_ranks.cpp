// `read` on several ranks. Each reads its share of large plain files. All else, the first rank reads and hands out.
#include <array>
#include <bit>
#include <filesystem>
#include <utility>

#include "matrix/files/files.h"
#include "matrix/files/formats.h"
#include "matrix/files/input_stream.h"
#include "matrix/split/operators.h"

namespace fanfold::files {
namespace {

bool is_worth_sharing(std::span<const std::string> paths) {
  std::uint64_t bytes = 0;
  for (const std::string& path : paths) {
    std::error_code not_plain;
    bytes += std::filesystem::file_size(path, not_plain);
    if (not_plain) return false;
  }
  return std::cmp_greater_equal(bytes, least_split_cells());
}

Matrix matrix_of_root(split::Ranks& ranks, const Value& on_root) {
  Matrix part = ranks.is_root() ? on_root.matrix() : Matrix::uninitialized(0, 0);
  const std::vector<Index> facts =
      ranks.all_gather(std::array{part.rows(), part.cols(), Index{part.is_sparse() ? 1 : 0}});
  const Index rows = facts[0];
  if (!ranks.is_root()) part = Matrix::uninitialized(0, facts[1]);
  if (facts[2] != 0) part = Matrix::of(part.rows(), part.cols(), sparse::compress(part));
  std::vector held(ranks.count(), RowRange{rows, rows});
  held.front().begin = 0;
  return split::from_held_rows(ranks, part, held);
}

template <class Number>
Value number_of_root(split::Ranks& ranks, Number own) {
  return Value(std::bit_cast<Number>(ranks.all_gather(std::bit_cast<Index>(own)).front()));
}

Value value_of_root(split::Ranks& ranks, FunctionRef<Value()> read) {
  Value value;
  with_first_error(ranks, [&] {
    if (ranks.is_root()) value = read();
  });
  const bool is_root = ranks.is_root();
  switch (static_cast<Kind>(ranks.all_gather(static_cast<Index>(value.kind())).front())) {
    case Kind::matrix: return matrix_of_root(ranks, value);
    case Kind::string: return Value(ranks.broadcast(0, is_root ? value.string() : ""));
    case Kind::real: return number_of_root(ranks, is_root ? value.real() : 0);
    case Kind::integer: return number_of_root(ranks, is_root ? value.integer() : 0);
    case Kind::boolean: return Value(ranks.sum(is_root && value.boolean() ? 1 : 0) != 0);
    default: split::out_of_step(0);
  }
}

Matrix read_own_rows(split::Ranks& ranks, FunctionRef<Matrix(ChooseRows)> read) {
  Index all_rows = 0;
  const auto own_rows = [&](Index rows, Index cols) {
    all_rows = rows;
    return ranks.splits(rows, cols) ? ranks.own_rows(rows) : RowRange{0, rows};
  };
  Matrix local = Matrix::uninitialized(0, 0);
  with_first_error(ranks, [&] { local = read(own_rows); });
  return local.rows() == all_rows ? local : split::from_local_rows(ranks, all_rows, std::move(local));
}

// Empty if the input is of a kind that has to be read in one piece.
std::optional<Matrix> read_shares(std::span<const std::string> paths, const Description& description,
                                  const Context& context) {
  split::Ranks& ranks = *context.ranks;
  const std::optional<Format> given = description.format ? description.format : binary_format_of(paths.front());
  if (is_binary(given))
    return read_own_rows(ranks, [&](ChooseRows choose) { return read_binary(paths, *given, choose, context); });
  TextShare share(ranks, paths);
  if (share.head.content.empty()) return std::nullopt;
  const Format format = given.value_or(text_format_of(share.head));
  if (format == Format::csv) return read_csv(std::move(share), description);
  if (format == Format::libsvm) return read_libsvm(std::move(share), description);
  return format == Format::mm ? read_matrix_market(std::move(share)) : read_triples(std::move(share), description);
}

Matrix compressed_if_sparse(const Matrix& matrix) {
  if (!matrix.is_split()) return sparse::compressed_if_sparse(matrix);
  return split::made_by_rows(&matrix.share().ranks, matrix.rows(),
                             [&](RowRange /*own*/) { return sparse::compressed_if_sparse(matrix.share().local); });
}

}  // namespace

Value read_on_ranks(const std::string& path, const Description& description, const Context& context) {
  const std::vector<std::string> parts = part_paths(path);
  // The first rank decides, as a name such as /dev/stdin means something else to each.
  const bool is_shared = description.kind == Kind::matrix && is_worth_sharing(parts);
  if (context.ranks->all_gather(Index{is_shared ? 1 : 0}).front() != 0) {
    if (const std::optional<Matrix> matrix = read_shares(parts, description, context))
      return compressed_if_sparse(*matrix);
  }
  return value_of_root(*context.ranks, [&] { return read_alone(path, description, context); });
}

}  // namespace fanfold::files
