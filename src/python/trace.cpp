#include "fanfold/trace.h"

#include <nanobind/stl/optional.h>

#include <filesystem>

#include "base/atomic_file.h"
#include "base/error.h"
#include "jobs/common/recording.h"
#include "python/bindings.h"
#include "python/job_call.h"
#include "python/trace_tables.h"
#include "trace/report/metrics_json.h"
#include "trace/report/page.h"
#include "trace/report/perfetto.h"
#include "trace/report/summary.h"

namespace fanfold::python {
namespace {

using trace::Analysis;

// _native.Trace
struct TraceHandle {
  template <class Report>
  auto report(Report make) const {
    return call_job(nb::none(), [shared = analysis, make = std::move(make)](Host& /*host*/) { return make(*shared); });
  }

  std::shared_ptr<const Analysis> analysis;
};

void write_report(const Analysis& analysis, const std::string& path, bool is_page, bool overwrite) {
  for (const trace::Process& process : analysis.trace.processes) {
    std::error_code ignored;
    if (std::filesystem::equivalent(process.file, path, ignored)) fail<InputError>("`{}` is the trace itself", path);
  }
  if (!overwrite) AtomicFile::refuse_existing(path);
  AtomicFile file(path);
  if (is_page) {
    file.write(trace::page_of(analysis));
  } else {
    trace::write_perfetto(analysis, [&](std::string_view bytes) { file.write(bytes); });
  }
  file.publish(overwrite ? AtomicFile::Existing::replace : AtomicFile::Existing::refuse);
}

void bind_recorder(nb::module_& module) {
  module.def(
      "trace_start",
      [](const TraceOptions& options, const std::string& role, std::optional<int> rank) {
        return jobs::start_recording(options, {.rank = rank, .role = role.empty() ? nullptr : role.c_str()});
      },
      nb::arg(), nb::arg(), nb::arg().none());
  module.def("trace_stop", jobs::stop_recording);
  module.def("trace_enabled", [] { return fanfold_trace_enabled() != 0; });
  module.def("trace_define", [](const std::string& name, bool waiting, bool matched, const std::string& unit) {
    const unsigned flags = (waiting ? FANFOLD_TRACE_WAITING : 0) | (matched ? FANFOLD_TRACE_MATCHED : 0);
    return fanfold_trace_define(name.c_str(), flags, unit.c_str());
  });
  module.def("trace_begin", [](fanfold_trace_name name, std::int64_t number) { fanfold_trace_begin(name, number); });
  module.def("trace_end", [](fanfold_trace_name name, std::int64_t number) { fanfold_trace_end(name, number); });
  module.def("trace_point", [](fanfold_trace_name name, std::int64_t number) { fanfold_trace_point(name, number); });
  module.def("trace_counter", [](fanfold_trace_name name, std::int64_t value) { fanfold_trace_counter(name, value); });
  module.def("trace_thread_role", [](const std::string& role) { fanfold_trace_thread_role(role.c_str()); });
  module.def("trace_sync", fanfold_trace_sync, nb::call_guard<nb::gil_scoped_release>());
}

void bind_reader(nb::module_& module) {
  nb::class_<TraceHandle>(module, "Trace")
      .def("__init__",
           [](TraceHandle* self, const std::string& path) {
             new (self) TraceHandle{call_job(nb::none(), [path](Host& /*host*/) {
               return std::make_shared<const Analysis>(analyse(trace::read_trace(path)));
             })};
           })
      .def("events", [](const TraceHandle& self) { return self.report(events_of); })
      .def("regions", [](const TraceHandle& self) { return self.report(regions_of); })
      .def("json", [](const TraceHandle& self) { return self.report(trace::json_of); })
      .def("summary", [](const TraceHandle& self) { return self.report(trace::summary_of); })
      .def("page", [](const TraceHandle& self) { return self.report(trace::page_of); })
      .def("write", [](const TraceHandle& self, const std::string& path, bool is_page, bool overwrite) {
        self.report([=](const Analysis& analysis) { write_report(analysis, path, is_page, overwrite); });
      });
  module.def("rows_of_records", rows_of_records);
}

}  // namespace

void bind_trace(nb::module_& module) {
  bind_recorder(module);
  bind_reader(module);
}

}  // namespace fanfold::python
