#include "python/datum.h"

#include <nanobind/ndarray.h>

#include <deque>
#include <vector>

#include "base/error.h"

namespace fanfold::python {

struct Lender::Buffers {
  Buffers() = default;
  Buffers(const Buffers&) = delete;
  Buffers& operator=(const Buffers&) = delete;
  ~Buffers() {
    for (Py_buffer& buffer : held) PyBuffer_Release(&buffer);
  }

  std::deque<Py_buffer> held;
};

namespace {

// Never destroyed, since that would need Python.
auto& still_read = *new std::vector<std::shared_ptr<Lender::Buffers>>;

template <class Item>
std::span<const Item> items_of(const Py_buffer& buffer) {
  if (buffer.itemsize != sizeof(Item)) bug("an array was not converted before a call");
  return {static_cast<const Item*>(buffer.buf), buffer.len / sizeof(Item)};
}

template <class Item>
nb::object array_of(std::span<const Item> items, std::initializer_list<std::size_t> shape,
                    const std::shared_ptr<const void>& owner) {
  using Owner = std::shared_ptr<const void>;
  const nb::capsule keeper(new Owner(owner), [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  return nb::ndarray<nb::numpy, Item>(const_cast<Item*>(items.data()), shape, keeper).cast();
}

struct ToPython {
  nb::object operator()(std::monostate /*nothing*/) const { return nb::none(); }
  nb::object operator()(bool truth) const { return nb::bool_(truth); }
  nb::object operator()(std::int64_t number) const { return nb::int_(number); }
  nb::object operator()(double number) const { return nb::float_(number); }

  nb::object operator()(const std::string& string) const {
    PyObject* decoded = PyUnicode_DecodeUTF8(string.data(), std::ssize(string), "surrogateescape");
    if (decoded == nullptr) throw nb::python_error();
    return nb::steal(decoded);
  }

  nb::object operator()(const DenseMatrix& matrix) const {
    return array_of(matrix.cells, {static_cast<std::size_t>(matrix.rows), static_cast<std::size_t>(matrix.cols)},
                    matrix.owner);
  }

  nb::object operator()(const CsrMatrix& matrix) const {
    const auto array = [&](auto items) { return array_of(items, {items.size()}, matrix.owner); };
    return nb::make_tuple(matrix.rows, matrix.cols, std::visit(array, matrix.starts), std::visit(array, matrix.columns),
                          array(matrix.values));
  }

  nb::object operator()(const DatumList& list) const {
    nb::list entries;
    for (const Datum& entry : list.entries) entries.append(result_to_python(entry));
    if (list.names.empty()) return entries;
    nb::list names;
    for (const std::string& name : list.names) names.append((*this)(name));
    nb::dict named;
    named["names"] = names;
    named["entries"] = entries;
    return named;
  }
};

}  // namespace

Lender::Lender() : buffers_(std::make_shared<Buffers>()) {
  // Releasing an array may run any Python code, so the list is left in order first.
  for (auto& buffers : std::exchange(still_read, {})) {
    if (buffers.use_count() > 1) still_read.push_back(std::move(buffers));
  }
}

Lender::~Lender() {
  if (buffers_.use_count() > 1) still_read.push_back(std::move(buffers_));
}

Datum Lender::lend(nb::handle value) {
  PyObject* const object = value.ptr();
  if (value.is_none()) return {};
  if (PyBool_Check(object)) return {object == Py_True};
  if (PyLong_Check(object)) return {nb::cast<std::int64_t>(value)};
  if (PyFloat_Check(object)) return {PyFloat_AsDouble(object)};
  if (PyUnicode_Check(object)) return {nb::cast<std::string>(value)};
  if (PyTuple_Check(object)) {
    return {CsrMatrix{nb::cast<std::int64_t>(value[0]), nb::cast<std::int64_t>(value[1]), indices_of(value[2]),
                      indices_of(value[3]), items_of<double>(buffer_of(value[4])), buffers_}};
  }
  if (PyList_Check(object) || PyDict_Check(object)) {
    DatumList list;
    const bool is_named = PyDict_Check(object);
    for (const nb::handle entry : is_named ? nb::object(value["entries"]) : nb::borrow(value))
      list.entries.push_back(lend(entry));
    for (const nb::handle name : is_named ? nb::object(value["names"]) : nb::object(nb::list()))
      list.names.push_back(nb::cast<std::string>(name));
    return {std::move(list)};
  }
  const Py_buffer& buffer = buffer_of(value);
  if (buffer.ndim != 2) bug("an array was not made a matrix before a call");
  return {DenseMatrix{buffer.shape[0], buffer.shape[1], items_of<double>(buffer), buffers_}};
}

const Py_buffer& Lender::buffer_of(nb::handle array) {
  Py_buffer& buffer = buffers_->held.emplace_back();
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_C_CONTIGUOUS) != 0) throw nb::python_error();
  return buffer;
}

CsrMatrix::Indices Lender::indices_of(nb::handle array) {
  const Py_buffer& buffer = buffer_of(array);
  if (buffer.itemsize == sizeof(std::int32_t)) return items_of<std::int32_t>(buffer);
  return items_of<std::int64_t>(buffer);
}

nb::object result_to_python(const Datum& result) { return std::visit(ToPython(), result.is); }

}  // namespace fanfold::python
