#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "base/memory.h"
#include "base/printable.h"
#include "fanfold/csv_options.h"
#include "fanfold/runners.h"
#include "fanfold/trace_options.h"
#include "python/bindings.h"

namespace fanfold::python {
namespace {

void bind_csv(nb::module_& module) {
  nb::enum_<DateOrder>(module, "DateOrder")
      .value("detect", DateOrder::detect)
      .value("dmy", DateOrder::day_first)
      .value("mdy", DateOrder::month_first)
      .value("ymd", DateOrder::year_first);
  nb::class_<CsvOptions>(module, "CsvOptions")
      .def(nb::init<>())
      .def_rw("delimiter", &CsvOptions::delimiter)
      .def_rw("decimal_mark", &CsvOptions::decimal_mark)
      .def_rw("date_order", &CsvOptions::date_order)
      .def_rw("encoding", &CsvOptions::encoding)
      .def_rw("skip_lines", &CsvOptions::skip_lines)
      .def_rw("nulls", &CsvOptions::nulls)
      .def_rw("text_columns", &CsvOptions::text_columns);
}

void bind_runners(nb::module_& module) {
  using Policy = PollerOptions::Policy;
  nb::enum_<Policy>(module, "PollerPolicy")
      .value("fixed", Policy::fixed)
      .value("linear", Policy::linear)
      .value("reactive", Policy::reactive);
  nb::class_<PollerOptions>(module, "PollerOptions")
      .def(nb::init<>())
      .def_rw("policy", &PollerOptions::policy)
      .def_rw("initial", &PollerOptions::initial)
      .def_rw("least", &PollerOptions::least)
      .def_rw("most", &PollerOptions::most)
      .def_rw("target", &PollerOptions::target)
      .def_rw("cooldown", &PollerOptions::cooldown)
      .def_rw("dry_run", &PollerOptions::dry_run);
  nb::class_<RunnerOptions>(module, "RunnerOptions")
      .def(nb::init<>())
      .def_rw("job_file", &RunnerOptions::job_file)
      .def_rw("root_works", &RunnerOptions::root_works)
      .def_rw("task_timeout", &RunnerOptions::task_timeout)
      .def_rw("task_tries", &RunnerOptions::task_tries)
      .def_rw("pollers", &RunnerOptions::pollers)
      .def_rw("network", &RunnerOptions::network);
}

}  // namespace

void bind_options(nb::module_& module) {
  bind_csv(module);
  bind_runners(module);
  nb::class_<TraceOptions>(module, "TraceOptions")
      .def(nb::init<>())
      .def_rw("folder", &TraceOptions::folder)
      .def_rw("save_at", &TraceOptions::save_at);
  module.def("printable", [](const std::string& line) { return printable(line); });
  module.def("printable_message", [](const std::string& message) { return printable_message(message); });
  module.def("parse_size", [](const std::string& size, const std::string& asker) { return parse_size(size, asker); });
}

}  // namespace fanfold::python
