#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

// The module fanfold._native, which python/fanfold/ wraps and python/fanfold/_native.pyi describes.
namespace fanfold::python {

namespace nb = nanobind;

// Each adds one file's part of the module.
void bind_process(nb::module_& module);
void bind_options(nb::module_& module);
void bind_scripts(nb::module_& module);
void bind_ensemble(nb::module_& module);

void bind_gang(nb::module_& module);
void bind_rows(nb::module_& module);
void bind_tables(nb::module_& module);

void bind_program(nb::module_& module);
void bind_trace(nb::module_& module);

// Messages quote the user's files, so bytes that are not UTF-8 are shown as escapes.
nb::str to_python(std::string_view text);

}  // namespace fanfold::python

// Instead of nanobind/stl/string.h, which refuses file names and messages that are not UTF-8.
template <>
struct nanobind::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle source, uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const object bytes = steal(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"));
    if (!bytes.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value.assign(PyBytes_AsString(bytes.ptr()), PyBytes_Size(bytes.ptr()));
    return true;
  }

  static handle from_cpp(std::string_view text, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  }
};
