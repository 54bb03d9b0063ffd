#include "runtime/spread/pieces.h"

#include "base/error.h"
#include "matrix/copy.h"
#include "matrix/sparse/builder.h"
#include "matrix/sparse/storage.h"
#include "matrix/split/split.h"
#include "runtime/spread/value_wire.h"

namespace fanfold::runtime::spread {
namespace {

// Where `part` starts among the cells of `whole`.
Index offset_of(const Area& part, const Area& whole) {
  return ((part.top - whole.top) * whole.cols()) + (part.left - whole.left);
}

// Copies `part` from the cells of one area to those of another.
void copy_part(const Area& part, const Matrix& from, const Area& from_area, double* to, const Area& to_area) {
  copy_block(from.data() + offset_of(part, from_area), from_area.cols(), to + offset_of(part, to_area), to_area.cols(),
             part.rows(), part.cols());
}

Matrix dense_part(const Area& part, const Matrix& from, const Area& from_area) {
  Matrix result = Matrix::uninitialized(part.rows(), part.cols());
  copy_part(part, from, from_area, result.mutable_data(), part);
  return result;
}

std::vector<net::Buffer> exchanged(net::Collectives& all, const std::vector<net::WireWriter>& outgoing) {
  std::vector<std::string_view> bytes(outgoing.size());
  std::ranges::transform(outgoing, bytes.begin(), &net::WireWriter::bytes);
  return all.all_to_all(bytes);
}

// The part of an update that falls into `area`, counted from its corner.
PartUpdate clipped(const PartUpdate& update, const Area& area) {
  const Area whole = Area::of(update);
  const Area part = whole.within(area);
  const bool is_cut = part != whole && update.value.is(Kind::matrix);
  return {part.top - area.top,
          part.rows(),
          part.left - area.left,
          part.cols(),
          is_cut ? Value(dense_part(part, update.value.matrix(), whole)) : update.value,
          update.adds};
}

}  // namespace

Area Pieces::share_of(net::Rank rank) const {
  const RowRange rows = matrix_.share().ranks.rows_of(rank, matrix_.rows());
  return {rows.begin, rows.end, 0, matrix_.cols()};
}

void Pieces::fetch(net::Collectives& all, std::vector<std::vector<Area>> wanted) {
  wanted_ = std::move(wanted);
  own_ = {all.rank(), share_of(all.rank()), matrix_.share().local};
  std::vector<net::Buffer> arrived;
  {
    std::vector<net::WireWriter> outgoing(all.ranks());
    for (net::Rank to = 0; to < all.ranks(); ++to) {
      for (const Area& area : wanted_[to]) {
        const Area part = area.within(own_.area);
        if (to == all.rank() || part.is_empty()) continue;
        put_value(outgoing[to], matrix_.is_sparse() ? entries_in(part, {&own_, 1})
                                                    : dense_part(part, own_.cells.matrix(), own_.area));
      }
    }
    arrived = exchanged(all, outgoing);
  }

  for (const Area& area : wanted_[all.rank()]) pieces_.push_back({area});
  for (net::Rank from = 0; from < all.ranks(); ++from) {
    const net::Buffer bytes = std::move(arrived[from]);
    fetched_bytes_ += std::ssize(bytes);
    net::WireReader in(net::view_of(bytes), from);
    for (Piece& piece : pieces_) {
      const Area part = piece.area.within(share_of(from));
      if (part.is_empty()) continue;
      if (from == all.rank()) {
        piece.fragments.push_back(own_);
        continue;
      }
      Value cells = get_value(in);
      in.require(cells.is(Kind::matrix) && cells.matrix().rows() == part.rows() &&
                 cells.matrix().cols() == part.cols() && cells.matrix().is_sparse() == matrix_.is_sparse());
      piece.fragments.push_back({from, part, std::move(cells), std::vector<char>(is_result_ ? part.cells() : 0)});
    }
  }
  matrix_.share().ranks.add_held_bytes(fetched_bytes_);
}

// Other ranks may have written other cells of the same areas, so only those that were written here count.
void Pieces::give_back(net::Collectives& all) {
  std::vector<net::WireWriter> outgoing(all.ranks());
  for (const Piece& piece : std::exchange(pieces_, {})) {
    for (const Fragment& fragment : piece.fragments) {
      if (!fragment.is_written.empty())
        outgoing[fragment.owner].put_array(fragment.cells.matrix().cells()).put_array<char>(fragment.is_written);
    }
  }
  matrix_.share().ranks.add_held_bytes(-std::exchange(fetched_bytes_, 0));
  if (!is_result_) return;
  const std::vector<net::Buffer> arrived = exchanged(all, outgoing);
  for (net::Rank from = 0; from < all.ranks(); ++from) {
    if (from != all.rank()) take_back(from, net::view_of(arrived[from]));
  }
}

void Pieces::take_back(net::Rank from, std::string_view bytes) {
  net::WireReader in(bytes, from);
  for (const Area& area : wanted_[from]) {
    const Area part = area.within(own_.area);
    if (part.is_empty()) continue;
    const std::string_view cells = in.get_text();
    const std::string_view is_written = in.get_text();
    in.require(std::ssize(is_written) == part.cells() && cells.size() == is_written.size() * sizeof(double));
    double* row = const_cast<double*>(own_.cells.matrix().data()) + offset_of(part, own_.area);
    for (Index cell = 0; cell < part.cells(); row += own_.area.cols()) {
      for (Index col = 0; col < part.cols(); ++col, ++cell) {
        if (is_written[cell] != 0) std::memcpy(row + col, cells.data() + (cell * sizeof(double)), sizeof(double));
      }
    }
  }
}

std::optional<Matrix> Pieces::read(const Area& area) const {
  const auto piece = std::ranges::find_if(pieces_, [&](const Piece& each) { return each.area.holds(area); });
  if (piece == pieces_.end()) return std::nullopt;
  const auto first = std::ranges::upper_bound(piece->fragments, area.top, {},
                                              [](const Fragment& fragment) { return fragment.area.bottom; });
  const std::span<const Fragment> fragments(first, piece->fragments.end());
  if (matrix_.is_sparse()) {
    Matrix entries = entries_in(area, fragments);
    return area.cells() == matrix_.size() ? entries : sparse::stored(area.rows(), area.cols(), entries.csr());
  }
  Matrix result = Matrix::uninitialized(area.rows(), area.cols());
  for (const Fragment& fragment : fragments) {
    const Area part = area.within(fragment.area);
    if (part.is_empty()) break;
    copy_part(part, fragment.cells.matrix(), fragment.area, result.mutable_data(), area);
  }
  return result;
}

Matrix Pieces::entries_in(const Area& area, std::span<const Fragment> fragments) const {
  struct Row {
    std::span<const sparse::Column> columns;
    const double* values;
    Index shift;
  };
  const auto row_at = [&](Index row) {
    const Fragment& fragment =
        *std::ranges::upper_bound(fragments, area.top + row, {}, [](const Fragment& each) { return each.area.bottom; });
    const sparse::Csr& csr = fragment.cells.matrix().csr();
    const Index* start = csr.starts() + (area.top + row - fragment.area.top);
    const Index shift = area.left - fragment.area.left;
    const sparse::Column* first = std::lower_bound(csr.columns() + start[0], csr.columns() + start[1], shift);
    const sparse::Column* last = std::lower_bound(first, csr.columns() + start[1], shift + area.cols());
    return Row{{first, last}, csr.values.data() + (first - csr.columns()), shift};
  };
  const auto length = [&](Index row) { return std::ssize(row_at(row).columns); };
  const auto fill = [&](Index row, sparse::Column* columns, double* values) {
    const Row from = row_at(row);
    for (const sparse::Column column : from.columns) *columns++ = static_cast<sparse::Column>(column - from.shift);
    std::copy_n(from.values, from.columns.size(), values);
  };
  return Matrix::of(
      area.rows(), area.cols(),
      sparse::fill_rows(area.rows(), sparse::cost_per_row(matrix_.rows(), matrix_.entries()), length, fill));
}

void Pieces::write(const PartUpdate& update) {
  const Area area = Area::of(update);
  if (!area.within(own_.area).is_empty()) update_shared(own_.cells, clipped(update, own_.area));
  if (own_.area.holds(area)) return;
  if (std::ranges::none_of(pieces_, [&](const Piece& piece) { return piece.area.holds(area); }))
    bug("a parfor writes outside the piece that was foreseen");
  // Pieces may overlap, and a later read may go to any of them.
  for (Piece& piece : pieces_) {
    for (Fragment& fragment : piece.fragments) {
      const Area part = area.within(fragment.area);
      if (part.is_empty() || fragment.is_written.empty()) continue;
      update_shared(fragment.cells, clipped(update, fragment.area));
      char* row = fragment.is_written.data() + offset_of(part, fragment.area);
      for (Index i = 0; i < part.rows(); ++i) std::fill_n(row + (i * fragment.area.cols()), part.cols(), 1);
    }
  }
}

}  // namespace fanfold::runtime::spread
