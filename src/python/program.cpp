#include "fanfold/program.h"

#include <cxxabi.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/standing_thread.h"
#include "python/bindings.h"
#include "python/datum.h"
#include "python/descriptions.h"
#include "python/job_call.h"

namespace fanfold::python {
namespace {

// Once the interpreter is ending, Python unwinds the stack of a daemon thread that asks for the GIL, which would abort
// here. Such a thread waits for the process to end instead.
template <class Step>
void unless_ending(const Step& step) {
  try {
    step();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

// Releases the GIL for as long as it lives, but for steps that borrow it back.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() { acquire(); }

  template <class Step>
  void with_gil(const Step& step) {
    acquire();
    try {
      unless_ending(step);
    } catch (...) {
      state_ = PyEval_SaveThread();
      throw;
    }
    state_ = PyEval_SaveThread();
  }

 private:
  void acquire() {
    unless_ending([this] { PyEval_RestoreThread(state_); });
  }

  PyThreadState* state_ = PyEval_SaveThread();
};

// Lines are gathered, since each turn with the GIL may take milliseconds to get.
class Printer {
 public:
  void add(std::string_view line) { lines_.append(line).push_back('\n'); }

  void write() {
    const nb::handle out = PySys_GetObject("stdout");
    if (!lines_.empty() && out.is_valid() && !out.is_none()) out.attr("write")(to_python(std::exchange(lines_, {})));
    lines_.clear();
  }

 private:
  std::string lines_;
};

// Not through JobCall, whose thread would cost more than a small call.
nb::list call(const Program& program, const std::string& function, const nb::list& given, CallOptions options) {
  refuse_after_fork();
  Lender lender;
  std::vector<Datum> arguments;
  arguments.reserve(given.size());
  for (const nb::handle value : given) arguments.push_back(lender.lend(value));

  Printer printer;
  std::vector<Datum> results;
  std::exception_ptr failure;
  {
    ReleasedGil released;
    options.print = [&](std::string_view line) { printer.add(line); };
    options.while_waiting = [&] {
      released.with_gil([&] {
        printer.write();
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
      });
    };
    try {
      results = program.call(function, arguments, options);
    } catch (...) {
      failure = std::current_exception();
    }
  }
  printer.write();
  if (failure) std::rethrow_exception(failure);
  nb::list converted;
  for (const Datum& result : results) converted.append(result_to_python(result));
  return converted;
}

void compile(Program* self, std::string file, std::optional<std::string> text, std::string function,
             const nb::dict& arguments, std::vector<std::string> library, bool fuse) {
  ProgramOptions options{std::move(file), std::move(text), std::move(function), {}, std::move(library), fuse};
  for (const auto [name, value] : arguments)
    options.arguments[nb::cast<std::string>(name)] = nb::cast<std::string>(value);
  const ReleasedGil released;
  new (self) Program(options);
}

nb::list describe(const Program& program) { return rows_of(program.functions()); }

// The libraries' destructors would pull the ground from under a call that still runs, for a daemon thread or for
// nobody.
void leave_at_once_if_busy(int status, void* /*argument*/) {
  if (!standing_threads_are_busy()) return;
  std::fflush(nullptr);
  _exit(status);
}

}  // namespace

void bind_program(nb::module_& module) {
  using Storage = CallOptions::Storage;
  nb::enum_<Storage>(module, "Storage")
      .value("automatic", Storage::automatic)
      .value("dense", Storage::dense)
      .value("sparse", Storage::sparse);
  nb::class_<CallOptions>(module, "CallOptions")
      .def(nb::init<>())
      .def_rw("threads", &CallOptions::threads)
      .def_rw("seed", &CallOptions::seed)
      .def_rw("overwrite", &CallOptions::overwrite)
      .def_rw("storage", &CallOptions::storage);
  using namespace nb::literals;
  nb::class_<Program>(module, "Program")
      .def("__init__", compile, "file"_a, "text"_a.none(), "function"_a, "arguments"_a, "library"_a, "fuse"_a)
      .def("functions", describe)
      .def("text", [](const Program& self) { return nb::bytes(self.text().data(), self.text().size()); })
      .def("call", call)
      .def("explain", [](const Program& self, const std::string& function) {
        const ReleasedGil released;
        return self.explain(function);
      });
  // Handlers run in the reverse of their order, so this one is added last.
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] { on_exit(leave_at_once_if_busy, nullptr); }));
}

}  // namespace fanfold::python
