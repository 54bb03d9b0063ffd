#include <arrow/c/abi.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <utility>

#include "fanfold/parameters.h"
#include "fanfold/shuffle.h"
#include "python/gang.h"
#include "python/job_call.h"
#include "python/rows.h"
#include "python/tables.h"

namespace fanfold::python {
namespace {

using namespace nb::literals;

void add_block(const TableHandle& handle, std::int64_t number, nb::handle capsule, bool held, nb::handle watcher) {
  auto* given = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (given == nullptr) {
    PyErr_Clear();
    throw nb::type_error("__arrow_c_stream__ must return a capsule named `arrow_array_stream`");
  }
  const std::shared_ptr<ArrowArrayStream> stream(new ArrowArrayStream(std::exchange(*given, {})), [](auto* left) {
    if (left->release != nullptr) left->release(left);
    delete left;
  });
  call_job(watcher, [table = handle.table, number, stream, held](Host& host) {
    table->add(number, stream.get(), held ? MemoryTable::Rows::held : MemoryTable::Rows::streamed, host.control());
  });
}

template <class Report>
nb::dict common_entries(const Report& report) {
  nb::dict entries;
  entries["statistics_json"] = report.statistics.as_json();
  entries["statistics_text"] = report.statistics.as_text();
  entries["was_finished"] = report.was_finished;
  entries["warnings"] = report.warnings;
  return entries;
}

nb::dict entries_of(const ApplyReport& report) {
  nb::dict entries = common_entries(report);
  entries["groups"] = report.groups;
  entries["failed_groups"] = report.failed_groups;
  entries["failed_rows"] = report.failed_rows;
  entries["groups_with_nan"] = report.groups_with_nan;
  entries["rows_with_nulls"] = report.rows_with_nulls;
  entries["largest_group"] = report.largest_group;
  entries["plan"] = report.plan;
  entries["profile"] = report.profile;
  return entries;
}

nb::dict entries_of(const ShuffleReport& report) {
  nb::dict entries = common_entries(report);
  entries["files"] = report.files;
  entries["hashed_as"] = report.hashed_as;
  return entries;
}

ApplyReport run(const ApplyOptions& options) { return apply(options); }
ShuffleReport run(const ShuffleOptions& options) { return shuffle_table(options); }

// A running `apply` or `shuffle`. Dropping it stops the job.
class TableJob {
 public:
  // With `by_partition`, the output comes from next() instead of going to files.
  template <class Options>
  TableJob(Options options, const GangHandle* gang, std::optional<bool> by_partition, nb::handle watcher)
      : call_(watcher, [options = std::move(options), gang = gang != nullptr ? gang->gang : nullptr, by_partition,
                        report = report_](Host& host) mutable {
          options.gang = gang.get();
          options.control = host.control();
          if (by_partition) {
            options.receiver = {*by_partition, [&host](std::int64_t part, ArrowArrayStream* rows) {
                                  host.hand_over(Part{part, Rows::take(rows)});
                                }};
          }
          *report = [finished = run(options)] { return entries_of(finished); };
        }) {}

  // The next part with its number, or once the job has ended, the entries of its report.
  nb::object next() {
    const std::optional<std::any> item = call_.next();
    if (!item && !*report_) throw Cancelled("the job was cancelled");
    if (!item) return (*report_)();
    const auto& [number, rows] = std::any_cast<const Part&>(*item);
    return nb::make_tuple(number, rows);
  }

  void cancel() { call_.cancel(); }

 private:
  struct Part {
    std::int64_t number;
    Rows rows;
  };

  std::shared_ptr<std::function<nb::dict()>> report_ = std::make_shared<std::function<nb::dict()>>();
  JobCall call_;
};

void fail_next_job(const GangHandle& handle, const std::string& cause) {
  call_job(nb::none(), [gang = handle.gang, cause](Host& /*host*/) {
    gang->fail_next_job(std::make_exception_ptr(InputError(cause)));
  });
}

nb::dict types_of_parameters(const ApplyOptions& options) {
  constexpr std::array kNames{"matrix", "real", "integer", "boolean", "string", "other"};
  nb::dict types;
  for (const auto& [name, type] : call_job(nb::none(), [options](Host&) { return parameter_types(options); })) {
    types[to_python(name)] = kNames.at(static_cast<std::size_t>(type));
  }
  return types;
}

void bind_common_options(nb::module_& module) {
  using Options = TableJobOptions;
  nb::class_<Options>(module, "TableJobOptions")
      .def("set_table", [](Options& options, const TableHandle& handle) { options.table = handle.table; })
      .def_rw("inputs", &Options::inputs)
      .def_rw("csv", &Options::csv)
      .def_rw("by", &Options::by)
      .def_rw("output", &Options::output)
      .def_rw("format", &Options::format)
      .def_rw("compression", &Options::compression)
      .def_rw("spreadsheet_safe", &Options::spreadsheet_safe)
      .def_rw("overwrite", &Options::overwrite)
      .def_rw("resume", &Options::resume)
      .def_rw("threads", &Options::threads)
      .def_rw("memory", &Options::memory)
      .def_rw("spill_dir", &Options::spill_dir)
      .def_rw("device", &Options::device)
      .def_rw("device_memory", &Options::device_memory)
      .def_rw("device_spill_limit", &Options::device_spill_limit)
      .def_rw("quiet", &Options::quiet)
      .def_rw("trace", &Options::trace);
}

void bind_apply_options(nb::module_& module) {
  using Options = ApplyOptions;
  using Text = const std::string&;
  nb::class_<Options, TableJobOptions>(module, "ApplyOptions")
      .def(nb::init<>())
      .def("parameter_types", types_of_parameters)
      .def("add_argument", [](Options& options, Text name, Text text) { options.arguments.push_back({name, text}); })
      .def("add_fill", [](Options& options, Text column, Text value) { options.fills.push_back({column, value}); })
      .def("add_file", [](Options& options, Text name, Text path) { options.with.push_back({name, path}); })
      .def("add_table",
           [](Options& options, Text name, const TableHandle& rows) { options.with.push_back({name, "", rows.table}); })
      .def_rw("function", &Options::function)
      .def_rw("source", &Options::source)
      .def_rw("library", &Options::library)
      .def_rw("order_by", &Options::order_by)
      .def_rw("time", &Options::time)
      .def_rw("every", &Options::every)
      .def_rw("drop_nulls", &Options::drop_nulls)
      .def_rw("wide", &Options::wide)
      .def_rw("long_returns", &Options::long_returns)
      .def_rw("per_row", &Options::per_row)
      .def_rw("strict", &Options::strict)
      .def_rw("group_timeout", &Options::group_timeout)
      .def_rw("seed", &Options::seed)
      .def_rw("fuse", &Options::fuse)
      .def_rw("ranks", &Options::ranks)
      .def_rw("explain", &Options::explain)
      .def_rw("stats", &Options::stats);
}

void bind_shuffle_options(nb::module_& module) {
  using Options = ShuffleOptions;
  nb::class_<Options, TableJobOptions>(module, "ShuffleOptions")
      .def(nb::init<>())
      .def("add_sort_column", [](Options& options, const std::string& name,
                                 bool descending) { options.sort_by.push_back({name, descending}); })
      .def_rw("partitions", &Options::partitions)
      .def_rw("hash", &Options::hash)
      .def_rw("hive", &Options::hive)
      .def_rw("sort", &Options::sort)
      .def_rw("columns", &Options::columns)
      .def_rw("ranks", &Options::ranks);
}

template <class Options>
void add_constructor(nb::class_<TableJob>& job) {
  job.def(nb::init<Options, const GangHandle*, std::optional<bool>, nb::handle>(), "options"_a, "gang"_a.none(),
          "by_partition"_a.none(), "watcher"_a);
}

}  // namespace

void bind_tables(nb::module_& module) {
  bind_rows(module);
  nb::class_<TableHandle>(module, "MemoryTable")
      .def(
          "__init__",
          [](TableHandle* handle, const std::string& name, std::uint64_t memory, const std::string& spill_dir) {
            new (handle) TableHandle{std::make_shared<MemoryTable>(MemoryTable::Options{name, memory, spill_dir})};
          },
          nb::kw_only(), "name"_a = MemoryTable::Options().name, "memory"_a = 0, "spill_dir"_a = "")
      .def("add", add_block, "number"_a, "capsule"_a, "held"_a, "watcher"_a = nb::none());
  module.def("fail_next_job", fail_next_job);
  module.def("count_gpus", [](const std::string& device) {
    return call_job(nb::none(), [device](Host& /*host*/) { return count_gpus(device); });
  });
  bind_common_options(module);
  bind_apply_options(module);
  bind_shuffle_options(module);
  nb::class_<TableJob> job(module, "TableJob");
  add_constructor<ApplyOptions>(job);
  add_constructor<ShuffleOptions>(job);
  job.def("next", &TableJob::next).def("cancel", &TableJob::cancel);
}

}  // namespace fanfold::python
