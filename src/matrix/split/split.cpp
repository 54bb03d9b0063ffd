#include "matrix/split/split.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "matrix/copy.h"
#include "matrix/sparse/builder.h"
#include "matrix/sparse/parts.h"
#include "matrix/split/transpose.h"

namespace fanfold::split {
namespace {

Matrix make_split(Ranks& ranks, Index rows, Matrix local, Index entries) {
  const Index cols = local.cols();
  return Matrix::of(rows, cols, std::make_unique<Share>(ranks, std::move(local), entries, false));
}

// One exchange of an array that has `start(row)` items before each row: of the part that is sent, and of the result.
struct RowMove {
  template <class Item>
  void send(const Item* from, FunctionRef<Index(Index)> from_start, Item* to, FunctionRef<Index(Index)> start) const {
    std::vector<std::string_view> bytes;
    std::vector<std::span<char>> places;
    for (const RowRange rows : outgoing)
      bytes.push_back(bytes_of(from + from_start(rows.begin), from_start(rows.end) - from_start(rows.begin)));
    for (Index row = 0; const Index count : incoming) {
      places.push_back(room_of(to + start(row), start(row + count) - start(row)));
      row += count;
    }
    ranks.exchange(bytes, places);
  }

  Ranks& ranks;
  std::span<const RowRange> outgoing;
  std::span<const Index> incoming;
};

Matrix move_sparse_rows(const RowMove& move, const Matrix& part, Index rows) {
  const sparse::Csr& csr = part.csr();
  LargeVector<Index> lengths(part.rows());
  for (const RowRange sent : move.outgoing) {
    for (Index row = sent.begin; row < sent.end; ++row) lengths[row] = csr.starts()[row + 1] - csr.starts()[row];
  }
  auto pattern = std::make_shared<sparse::Pattern>(sparse::row_starts(rows));
  Index* starts = pattern->starts.data();
  const auto one_each = [](Index row) { return row; };
  move.send(lengths.data(), one_each, starts + 1, one_each);
  const auto check = [&](bool holds) {
    if (!holds) out_of_step(move.ranks.own());
  };
  check(std::all_of(starts, starts + rows + 1, [&](Index length) { return length >= 0 && length <= part.cols(); }));
  std::partial_sum(starts, starts + rows + 1, starts);

  sparse::check_room(rows, static_cast<double>(starts[rows]));
  pattern->columns.resize(starts[rows]);
  Matrix values = Matrix::uninitialized(starts[rows], 1);
  const auto from_start = [&](Index row) { return csr.starts()[row]; };
  const auto start = [&](Index row) { return starts[row]; };
  move.send(csr.columns(), from_start, pattern->columns.data(), start);
  check(std::ranges::all_of(pattern->columns, [&](sparse::Column col) { return col >= 0 && col < part.cols(); }));
  move.send(csr.values.data(), from_start, values.mutable_data(), start);
  return Matrix::of(rows, part.cols(), {std::move(pattern), std::move(values)});
}

// What assignments have cost a sparse matrix decides when it goes dense, so it must not be lost on the way.
Matrix standing_for(const Matrix& original, Matrix copy) {
  if (!copy.is_sparse() || sparse::cost_of_copies(original.csr()) == 0) return copy;
  return Matrix::of(copy.rows(), copy.cols(), sparse::with_cost_of(original.csr(), copy.csr()));
}

Matrix whole_of(Ranks& ranks, Index rows, const Matrix& local) {
  const std::vector wanted(ranks.count(), RowRange{0, rows});
  return standing_for(local, move_rows(ranks, local, ranks.rows_of_each(rows), wanted));
}

}  // namespace

Share::Share(Ranks& all, Matrix own, Index all_entries, bool transposed)
    : ranks(all), local(std::move(own)), entries(all_entries), by_columns(transposed), bytes_(bytes_in(local)) {
  ranks.add_held_bytes(bytes_);
}

bool holds_split(const Value& value) {
  if (value.is(Kind::matrix)) return value.matrix().is_split();
  if (!value.is(Kind::list)) return false;
  // Lists can be nested deeper than the stack, and can share their entries.
  std::set<const List*> seen;
  std::vector<const List*> pending;
  for (const List* list = &value.list();; list = pending.back(), pending.pop_back()) {
    for (const Value& entry : list->entries) {
      if (entry.is(Kind::matrix) && entry.matrix().is_split()) return true;
      if (entry.is(Kind::list) && seen.insert(&entry.list()).second) pending.push_back(&entry.list());
    }
    if (pending.empty()) return false;
  }
}

Matrix local_rows(const Ranks& ranks, const Matrix& matrix) {
  if (!is_split_by_rows(matrix)) return standing_for(matrix, copied_rows(matrix, ranks.own_rows(matrix.rows())));
  return matrix.share().local;
}

Matrix copied_rows(const Matrix& whole, RowRange rows) {
  const Index cols = whole.cols();
  if (rows.count() == whole.rows()) return whole;
  if (!whole.is_sparse()) {
    Matrix part = Matrix::uninitialized(rows.count(), cols);
    copy_block(whole.data() + (rows.begin * cols), cols, part.mutable_data(), cols, rows.count(), cols);
    return part;
  }
  const sparse::Csr& csr = whole.csr();
  const Index* starts = csr.starts() + rows.begin;
  const auto length = [&](Index row) { return starts[row + 1] - starts[row]; };
  const auto fill = [&](Index row, sparse::Column* columns, double* values) {
    std::copy_n(csr.columns() + starts[row], length(row), columns);
    std::copy_n(csr.values.data() + starts[row], length(row), values);
  };
  return Matrix::of(rows.count(), cols,
                    sparse::fill_rows(rows.count(), sparse::cost_per_row(whole.rows(), csr.entries()), length, fill));
}

Matrix from_local_rows(Ranks& ranks, Index rows, Matrix local) {
  if (!ranks.splits(rows, local.cols())) return whole_of(ranks, rows, local);
  const Index entries = local.is_sparse() ? ranks.sum(local.entries()) : 0;
  return make_split(ranks, rows, std::move(local), entries);
}

Matrix from_consecutive_rows(Ranks& ranks, const Matrix& part) {
  std::vector<RowRange> held;
  Index rows = 0;
  for (const Index count : ranks.all_gather(part.rows())) held.push_back({std::exchange(rows, rows + count), rows});
  return from_held_rows(ranks, part, held);
}

Matrix from_held_rows(Ranks& ranks, const Matrix& part, std::span<const RowRange> held) {
  const Index rows = held.back().end;
  if (!ranks.splits(rows, part.cols()))
    return move_rows(ranks, part, held, std::vector(held.size(), RowRange{0, rows}));
  const std::vector<RowRange> owned = ranks.rows_of_each(rows);
  const bool are_in_place = std::ranges::equal(held, owned, {}, &RowRange::end, &RowRange::end);
  return from_local_rows(ranks, rows, are_in_place ? part : move_rows(ranks, part, held, owned));
}

Matrix move_rows(Ranks& ranks, const Matrix& part, std::span<const RowRange> held, std::span<const RowRange> wanted) {
  const RowRange own = held[ranks.own()];
  std::vector<RowRange> outgoing;
  std::vector<Index> incoming;
  for (int rank = 0; rank < ranks.count(); ++rank) {
    const RowRange sent = wanted[rank].within(own);
    outgoing.push_back({sent.begin - own.begin, sent.end - own.begin});
    incoming.push_back(held[rank].within(wanted[ranks.own()]).count());
  }
  return exchange_rows(ranks, part, outgoing, incoming);
}

Matrix exchange_rows(Ranks& ranks, const Matrix& part, std::span<const RowRange> outgoing,
                     std::span<const Index> incoming) {
  const RowMove move{ranks, outgoing, incoming};
  const Index rows = std::reduce(incoming.begin(), incoming.end());
  if (part.is_sparse()) return move_sparse_rows(move, part, rows);
  Matrix result = Matrix::uninitialized(rows, part.cols());
  const auto start = [&](Index row) { return row * part.cols(); };
  move.send(part.data(), start, result.mutable_data(), start);
  return result;
}

Matrix rows_for(Ranks& ranks, const Matrix& part, Index first, Index rows) {
  if (part.rows() == rows) return local_rows(ranks, part);
  std::vector<RowRange> wanted = ranks.rows_of_each(rows);
  for (RowRange& range : wanted) range = RowRange{range.begin - first, range.end - first}.within({0, part.rows()});
  if (!part.is_split()) return copied_rows(part, wanted[ranks.own()]);
  return move_rows(ranks, part.share().local, ranks.rows_of_each(part.rows()), wanted);
}

Matrix gathered(const Matrix& matrix, std::string_view who) {
  if (!matrix.is_split()) return matrix;
  Share& share = matrix.share();
  if (share.by_columns) return gathered(settled(matrix), who);
  share.ranks.note_gathering(who, matrix);
  return whole_of(share.ranks, matrix.rows(), share.local);
}

Value gathered(const Value& value, std::string_view who) {
  if (!holds_split(value)) return value;
  if (value.is(Kind::matrix)) return gathered(value.matrix(), who);
  // As in holds_split: no recursion, and each list once. A list is copied after its entries.
  std::map<const List*, Value> copies;
  std::vector<std::pair<const List*, std::size_t>> open{{&value.list(), 0}};
  while (!open.empty()) {
    const auto [list, next] = open.back();
    if (next < list->entries.size()) {
      const Value& entry = list->entries[open.back().second++];
      if (entry.is(Kind::list) && !copies.contains(&entry.list())) open.emplace_back(&entry.list(), 0);
      continue;
    }
    List copy = *list;
    for (Value& entry : copy.entries) entry = entry.is(Kind::list) ? copies.at(&entry.list()) : gathered(entry, who);
    copies.emplace(list, Value(std::move(copy)));
    open.pop_back();
  }
  return copies.at(&value.list());
}

Value gathered_top(const Value& value, Index rows, std::string_view who) {
  if (!value.is(Kind::matrix) || !is_split_by_rows(value.matrix()) || rows >= value.matrix().rows())
    return gathered(value, who);
  const Share& share = value.matrix().share();
  return move_rows(share.ranks, share.local, share.ranks.rows_of_each(value.matrix().rows()),
                   std::vector(share.ranks.count(), RowRange{0, rows}));
}

void split_if_large(Ranks& ranks, Value& value) {
  if (!value.is(Kind::matrix)) return;
  const Matrix& whole = value.matrix();
  if (whole.is_split() || !ranks.splits(whole.rows(), whole.cols())) return;
  value = make_split(ranks, whole.rows(), local_rows(ranks, whole), whole.is_sparse() ? whole.entries() : 0);
}

}  // namespace fanfold::split
