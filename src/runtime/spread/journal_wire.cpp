#include "runtime/spread/journal_wire.h"

#include "runtime/spread/value_wire.h"

namespace fanfold::runtime::spread {
namespace {

struct Heading {
  Register slot;
  std::uint16_t is;
  std::uint16_t adds;
};

}  // namespace

void put_deed(net::WireWriter& out, const Deed& deed) {
  const PartUpdate& what = deed.what;
  out.put(Heading{deed.slot, static_cast<std::uint16_t>(deed.is), static_cast<std::uint16_t>(what.adds)});
  if (deed.is == Deed::Is::update) out.put(std::array{what.row, what.rows, what.col, what.cols});
  put_value(out, what.value);
}

Deed get_deed(net::WireReader& in) {
  const auto heading = in.get<Heading>();
  in.require(heading.is <= static_cast<std::uint16_t>(Deed::Is::latest));
  const auto is = static_cast<Deed::Is>(heading.is);
  const auto [row, rows, col, cols] = is == Deed::Is::update ? in.get<std::array<Index, 4>>() : std::array<Index, 4>{};
  return {is, heading.slot, {row, rows, col, cols, get_value(in), heading.adds != 0}};
}

}  // namespace fanfold::runtime::spread
