#include "runtime/spread/value_wire.h"

#include <algorithm>
#include <functional>
#include <map>

#include "matrix/sparse/csr.h"
#include "matrix/sparse/parts.h"

namespace fanfold::runtime::spread {
namespace {

// A list goes as its distinct matrices and lists, each after its entries, so that neither its depth nor what its
// entries share can blow up. `earlier` names one of those by its number.
enum class Tag : std::uint8_t { none, boolean, integer, real, string, dense, sparse, list, earlier };

template <class T>
std::span<const T> first_of(const T* items, Index count) {
  return {items, static_cast<std::size_t>(count)};
}

void put_matrix(net::WireWriter& out, const Matrix& matrix) {
  out.put(matrix.is_sparse() ? Tag::sparse : Tag::dense).put(matrix.rows()).put(matrix.cols());
  if (!matrix.is_sparse()) {
    out.put_array(matrix.cells());
    return;
  }
  const sparse::Csr& csr = matrix.csr();
  out.put_array(first_of(csr.starts(), matrix.rows() + 1)).put_array(first_of(csr.columns(), csr.entries()));
  out.put_array(csr.values.cells()).put(sparse::cost_of_copies(csr));
}

Matrix get_cells(net::WireReader& in, Index rows, Index cols) {
  const std::string_view bytes = in.get_text();
  Index cells = 0;
  in.require(!__builtin_mul_overflow(rows, cols, &cells) && bytes.size() % sizeof(double) == 0 &&
             std::cmp_equal(cells, bytes.size() / sizeof(double)));
  Matrix matrix = Matrix::uninitialized(rows, cols);
  std::ranges::copy(bytes, reinterpret_cast<char*>(matrix.mutable_data()));
  return matrix;
}

template <class T>
void get_items(net::WireReader& in, LargeVector<T>& items) {
  const std::string_view bytes = in.get_text();
  in.require(bytes.size() % sizeof(T) == 0);
  items.resize(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, reinterpret_cast<char*>(items.data()));
}

Matrix get_matrix(net::WireReader& in, Tag tag) {
  const auto rows = in.get<Index>();
  const auto cols = in.get<Index>();
  in.require(rows >= 0 && cols >= 0);
  if (tag == Tag::dense) return get_cells(in, rows, cols);

  const auto pattern = std::make_shared<sparse::Pattern>();
  auto& [starts, columns] = *pattern;
  get_items(in, starts);
  get_items(in, columns);
  in.require(cols <= sparse::kMostColumns && std::ssize(starts) - 1 == rows && starts.front() == 0 &&
             starts.back() == std::ssize(columns) && std::ranges::is_sorted(starts));
  for (Index row = 0; row < rows; ++row) {
    const auto own = first_of(columns.data() + starts[row], starts[row + 1] - starts[row]);
    in.require(own.empty() || (own.front() >= 0 && own.back() < cols &&
                               std::ranges::adjacent_find(own, std::greater_equal()) == own.end()));
  }
  sparse::Csr csr{pattern, get_cells(in, std::ssize(columns), 1)};
  const auto cost = in.get<Index>();
  in.require(cost >= 0 && cost < (Index{1} << 62));
  if (cost > 0) sparse::set_cost_of_copies(csr, cost);
  return Matrix::of(rows, cols, std::move(csr));
}

Value get_unless_list(net::WireReader& in, Tag tag) {
  switch (tag) {
    case Tag::none: return {};
    case Tag::boolean: return Value(in.get<std::uint8_t>() != 0);
    case Tag::integer: return Value(in.get<std::int64_t>());
    case Tag::real: return Value(in.get<double>());
    case Tag::string: return Value(std::string(in.get_text()));
    default: in.require(tag == Tag::dense || tag == Tag::sparse); return get_matrix(in, tag);
  }
}

void put_unless_list(net::WireWriter& out, const Value& value) {
  switch (value.kind()) {
    case Kind::boolean: out.put(Tag::boolean).put<std::uint8_t>(value.boolean() ? 1 : 0); break;
    case Kind::integer: out.put(Tag::integer).put(value.integer()); break;
    case Kind::real: out.put(Tag::real).put(value.real()); break;
    case Kind::string: out.put(Tag::string).put_text(value.string()); break;
    case Kind::matrix: put_matrix(out, value.matrix()); break;
    default: out.put(Tag::none);
  }
}

// Null for a scalar.
const void* identity_of(const Value& value) {
  if (value.is(Kind::list)) return &value.list();
  if (!value.is(Kind::matrix)) return nullptr;
  const Matrix& matrix = value.matrix();
  return matrix.is_sparse() ? static_cast<const void*>(&matrix.csr()) : matrix.data();
}

void put_list(net::WireWriter& out, const Value& outermost) {
  std::map<const void*, std::uint64_t> numbers;
  std::vector<const Value*> distinct;
  std::vector<std::pair<const Value*, std::size_t>> open{{&outermost, 0}};
  while (!open.empty()) {
    const auto [value, next] = open.back();
    if (value->is(Kind::list) && next < value->list().entries.size()) {
      const Value& entry = value->list().entries[open.back().second++];
      if (identity_of(entry) != nullptr && !numbers.contains(identity_of(entry))) open.emplace_back(&entry, 0);
    } else {
      numbers[identity_of(*value)] = distinct.size();
      distinct.push_back(value);
      open.pop_back();
    }
  }

  out.put(Tag::list).put<std::uint64_t>(distinct.size());
  for (const Value* value : distinct) {
    if (value->is(Kind::matrix)) {
      put_matrix(out, value->matrix());
      continue;
    }
    const List& list = value->list();
    out.put(Tag::list).put<std::uint64_t>(list.entries.size()).put<std::uint64_t>(list.names.size());
    for (const Value& entry : list.entries) {
      if (const void* identity = identity_of(entry)) {
        out.put(Tag::earlier).put(numbers.at(identity));
      } else {
        put_unless_list(out, entry);
      }
    }
    for (const std::string& name : list.names) out.put_text(name);
  }
}

List get_entries(net::WireReader& in, std::span<const Value> earlier) {
  const auto entries = in.get<std::uint64_t>();
  const auto names = in.get<std::uint64_t>();
  in.require(names == 0 || names == entries);
  List list;
  while (list.entries.size() < entries) {
    if (const auto tag = in.get<Tag>(); tag == Tag::earlier) {
      const auto number = in.get<std::uint64_t>();
      in.require(number < earlier.size());
      list.entries.push_back(earlier[number]);
    } else {
      list.entries.push_back(get_unless_list(in, tag));
    }
  }
  while (list.names.size() < names) list.names.emplace_back(in.get_text());
  return list;
}

}  // namespace

void put_value(net::WireWriter& out, const Value& value) {
  value.is(Kind::list) ? put_list(out, value) : put_unless_list(out, value);
}

Value get_value(net::WireReader& in) {
  if (const auto tag = in.get<Tag>(); tag != Tag::list) return get_unless_list(in, tag);
  std::vector<Value> distinct;
  for (const auto count = in.get<std::uint64_t>(); distinct.size() < count;) {
    const auto tag = in.get<Tag>();
    distinct.push_back(tag == Tag::list ? Value(get_entries(in, distinct)) : get_unless_list(in, tag));
  }
  in.require(!distinct.empty() && distinct.back().is(Kind::list));
  return std::move(distinct.back());
}

}  // namespace fanfold::runtime::spread
