#pragma once

#include <memory>

#include "fanfold/program.h"
#include "python/bindings.h"

// Between Datum and the plain forms that python/fanfold/_values.py makes and takes: None, bool, int, float, str, a
// C-contiguous float64 array of two dimensions, a tuple (rows, cols, starts, columns, values) for compressed rows, a
// list, and for a named list a dict with the keys "names" and "entries".
namespace fanfold::python {

// Lends arrays to a call. Everything here needs the GIL.
class Lender {
 public:
  Lender();
  Lender(const Lender&) = delete;
  Lender& operator=(const Lender&) = delete;
  // Arrays that a call is still reading are kept until a later Lender finds that it has ended.
  ~Lender();

  Datum lend(nb::handle value);

  struct Buffers;

 private:
  const Py_buffer& buffer_of(nb::handle array);
  CsrMatrix::Indices indices_of(nb::handle array);

  std::shared_ptr<Buffers> buffers_;
};

// Arrays take over the result's memory.
nb::object result_to_python(const Datum& result);

}  // namespace fanfold::python
