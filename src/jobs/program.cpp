#include "fanfold/program.h"

#include <algorithm>
#include <deque>
#include <random>

#include "base/control_scope.h"
#include "base/error.h"
#include "base/standing_thread.h"
#include "dml/diagnostic.h"
#include "dml/signature.h"
#include "dml/workspace.h"
#include "fanfold/trace.h"
#include "jobs/host/job_host.h"
#include "jobs/program/arguments.h"
#include "jobs/program/attended_call.h"
#include "jobs/program/forms.h"
#include "jobs/program/results.h"
#include "runtime/machine.h"

namespace fanfold {
namespace {

// For what recurses as deeply as a script nests.
void on_large_stack(FunctionRef<void()> step) {
  run_on_standing_thread(0, step, [] { return true; });
}

// The system's entropy can cost more than a small call, so each thread asks once. A child of a fork has new threads.
std::uint64_t fresh_seed() {
  thread_local std::mt19937_64 seeds = [] {
    std::random_device entropy;
    return std::mt19937_64((std::uint64_t{entropy()} << 32U) | entropy());
  }();
  return seeds();
}

struct OfferedFunction {
  OfferedFunction(const std::string& name, dml::Workspace& workspace, dml::ScriptFunction function, bool fuse)
      : signature(dml::signature_of(*function.definition)),
        forms(workspace, function, fuse),
        traced(("call " + name).c_str()) {
    signature.name = name;
  }

  dml::Signature signature;
  jobs::FunctionForms forms;
  trace::Name traced;
};

// All that a call uses, since it may outlive its caller's patience.
struct Call {
  void run() {
    const JobControl control{.stop = &attendant.cancelled()};
    const ControlScope scope(control);
    const trace::Scope traced(callee->traced);
    const jobs::CallArguments given(callee->signature, arguments);
    auto [executable, brought] = callee->forms.choose(given.values);
    const runtime::Limits limits{.cancelled = &attendant.cancelled()};
    const jobs::JobHost host(evaluated, limits);
    Context context{.print = [this](std::string_view line) { attendant.print(line); },
                    .random_seed = seed ? static_cast<std::uint64_t>(*seed) : fresh_seed(),
                    .overwrite = overwrite,
                    .host = &host};
    runtime::Machine machine(*executable, context, limits);
    results = jobs::results_for_caller(callee->signature, machine.run(brought), storage, given.has_sparse);
  }

  std::shared_ptr<OfferedFunction> callee;  // and with it the whole program
  jobs::EvalCache& evaluated;
  std::vector<Datum> arguments;
  std::optional<std::int64_t> seed;
  bool overwrite;
  std::vector<CallOptions::Storage> storage;
  jobs::Attendant attendant;
  std::vector<Datum> results = {};
};

}  // namespace

struct Program::State {
  explicit State(const ProgramOptions& options) : fuse(options.fuse) {
    dml::Library library = dml::Library::of(options.library);
    if (options.text || !options.file.empty()) {
      load_script(options, own_workspace.emplace(std::move(library), options.arguments));
    } else {
      if (options.function.empty()) fail<InputError>("there is nothing to compile: give a script or a function's name");
      dml::Workspace& workspace =
          from_library.emplace(dml::ExportedFunction::find(options.function, library)).workspace();
      module = workspace.dependencies().front();
      offer(options.function, workspace, *module->find(from_library->signature().name));
    }
    evaluated.emplace(from_library ? from_library->workspace() : *own_workspace, fuse);
  }

  void load_script(const ProgramOptions& options, dml::Workspace& workspace) {
    const std::string file = options.file.empty() ? "<script>" : options.file;
    module = &workspace.load_functions(options.text ? SourceFile{file, *options.text} : dml::read_script(file));
    const std::vector<std::string> names = module->function_names();
    if (names.empty()) fail<InputError>("`{}` defines no function; a script's top level is for `run`", file);
    for (const std::string& name : names) {
      if (options.function.empty() || name == options.function) offer(name, workspace, *module->find(name));
    }
    if (functions.empty()) refuse_name(options.function, names);
  }

  void offer(const std::string& name, dml::Workspace& workspace, const dml::FunctionDefinition& definition) {
    functions.emplace_back(name, workspace, dml::ScriptFunction{module, &definition}, fuse);
    descriptions.emplace_back(dml::description_of(definition)).name = name;
  }

  OfferedFunction& find(std::string_view name) {
    for (OfferedFunction& function : functions) {
      if (function.signature.name == name) return function;
    }
    std::vector<std::string> names;
    for (const FunctionDescription& function : descriptions) names.push_back(function.name);
    refuse_name(name, names);
  }

  [[noreturn]] void refuse_name(std::string_view name, std::span<const std::string> names) const {
    fail<InputError>("`{}` has no function `{}`; {}", module->script.file->name, name,
                     dml::near_name_or_all(name, names, "functions in it"));
  }

  bool fuse;
  std::optional<dml::Workspace> own_workspace;  // or else that of `from_library`
  std::optional<dml::ExportedFunction> from_library;
  const dml::Module* module = nullptr;
  std::optional<jobs::EvalCache> evaluated;
  std::deque<OfferedFunction> functions;
  std::vector<FunctionDescription> descriptions;
};

Program::Program(const ProgramOptions& options) {
  on_large_stack([&] { state_ = std::make_shared<State>(options); });
}

Program::~Program() {
  try {
    on_large_stack([&] { state_.reset(); });
  } catch (const JobError&) {
    state_.reset();  // no thread could be had
  }
}

const std::vector<FunctionDescription>& Program::functions() const { return state_->descriptions; }

const std::string& Program::text() const { return state_->module->script.file->text; }

std::vector<Datum> Program::call(std::string_view function, std::span<const Datum> arguments,
                                 const CallOptions& options) const {
  OfferedFunction& callee = state_->find(function);
  if (options.threads < 0 || options.threads > CallOptions::kMostThreads)
    fail<InputError>("threads must be from 0 to {}, not {}", CallOptions::kMostThreads, options.threads);
  if (!options.storage.empty() && options.storage.size() != callee.signature.outputs.size())
    fail<InputError>("storage must be given for each result of `{}`, or for none", function);

  const std::shared_ptr<Call> call(new Call{{state_, &callee},
                                            *state_->evaluated,
                                            {arguments.begin(), arguments.end()},
                                            options.seed,
                                            options.overwrite,
                                            options.storage,
                                            jobs::Attendant(options.print != nullptr)});
  jobs::run_attended([call] { call->run(); }, std::ranges::all_of(arguments, jobs::owns_memory), call->attendant,
                     options);
  return std::move(call->results);
}

std::string Program::explain(std::string_view function) const {
  std::string plans;
  on_large_stack([&] { plans = state_->find(function).forms.explain(); });
  return plans;
}

}  // namespace fanfold
