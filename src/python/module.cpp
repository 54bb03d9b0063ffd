#include <new>
#include <system_error>

#include "fanfold/error.h"
#include "python/bindings.h"

namespace fanfold::python {
namespace {

void raise_as(const char* kind, const std::exception& error) {
  const nb::object type = nb::module_::import_("fanfold._errors").attr(kind);
  PyErr_SetObject(type.ptr(), to_python(error.what()).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise_as("InputError", error);
  } catch (const Cancelled& error) {
    raise_as("Cancelled", error);
  } catch (const JobError& error) {
    raise_as("JobError", error);
  } catch (const InternalError& error) {
    raise_as("InternalError", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  } catch (const std::bad_alloc&) {
    PyErr_SetString(PyExc_MemoryError, "not enough memory");
  } catch (const std::system_error& error) {
    raise_as("JobError", error);
  }
}

}  // namespace

nb::str to_python(std::string_view text) {
  const nb::handle decoded = nb::detail::type_caster<std::string>::from_cpp(text, nb::rv_policy::copy, nullptr);
  if (!decoded.is_valid()) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

}  // namespace fanfold::python

NB_MODULE(_native, module) {
  using namespace fanfold::python;
  // Daemon threads and tracebacks may hold objects to the end, which is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = FANFOLD_VERSION;
  bind_process(module);
  bind_options(module);
  bind_scripts(module);
  bind_ensemble(module);

  bind_gang(module);
  bind_tables(module);

  bind_program(module);
  bind_trace(module);
}
