#include "jobs/run/with_runners.h"

#include <filesystem>

#include "base/parallel.h"
#include "base/restart.h"
#include "jobs/host/job_host.h"
#include "jobs/run/resume_record.h"
#include "jobs/run/script.h"
#include "net/build_identity.h"
#include "net/wire.h"
#include "runtime/spread/elastic_loops.h"

namespace fanfold::jobs {
namespace {

namespace fs = std::filesystem;

JobFacts facts_of_files(Script& script) {
  JobFacts facts;
  for (const dml::Module* module : script.workspace().dependencies()) {
    const auto& [name, content] = *module->script.file;
    facts.push_back({text("the script `{}`", name), text("{:016x}", table::digest_of({{"", content}}))});
  }
  return facts;
}

// What a runner needs to compile the same program. It reads the files that the script sources for itself.
struct Brief {
  static Brief read(std::string_view bytes) {
    net::WireReader in(bytes, 0);
    const auto get = [&] { return std::string(in.get_text()); };
    Brief brief{get(), {get(), get()}};
    brief.options.fuse = in.get<std::uint8_t>() != 0;
    for (auto left = in.get<std::uint64_t>(); left > 0; --left) brief.options.arguments.insert({get(), get()});
    for (auto left = in.get<std::uint64_t>(); left > 0; --left) brief.options.library.push_back(get());
    while (in.left() > 0) brief.files.push_back({get(), get()});
    return brief;
  }

  [[nodiscard]] net::Buffer bytes() const {
    net::WireWriter out;
    out.put_text(folder).put_text(source.name).put_text(source.text).put<std::uint8_t>(options.fuse ? 1 : 0);
    out.put<std::uint64_t>(options.arguments.size());
    for (const auto& [name, value] : options.arguments) out.put_text(name).put_text(value);
    out.put<std::uint64_t>(options.library.size());
    for (const std::string& tree : options.library) out.put_text(tree);
    for (const auto& [name, digest] : files) out.put_text(name).put_text(digest);
    return out.take();
  }

  std::string folder;
  SourceFile source;
  RunOptions options;  // whose library has all the root's trees
  JobFacts files;
};

JobFacts facts_for_resuming(const Brief& brief) {
  const RunOptions& options = brief.options;
  std::string arguments;
  for (const auto& [name, value] : options.arguments) arguments += text("{}={}:{}\n", name, value.size(), value);
  JobFacts facts{{"the build of fanfold", net::build_identity()},
                 {"the working folder", brief.folder},
                 {"an argument", arguments},
                 {"--seed", options.seed ? std::to_string(*options.seed) : ""},
                 {"--no-fuse", options.fuse ? "" : "given"}};
  facts.insert(facts.end(), brief.files.begin(), brief.files.end());
  return facts;
}

void take_tasks(const RunnerPlace& place, Script& script) {
  const runtime::Limits limits{.cancelled = place.abandoned};
  const JobHost host(script.evaluated(), limits);
  runtime::spread::run_loop_tasks(place.transport, script.executable(), host, limits,
                                  {.slots = thread_count(), .pollers = place.pollers, .leaving = &place.leaving});
}

// A task of the pool keeps one unasked. It takes up only its own, and only if that still fits.
void open_record(const Brief& brief, std::optional<ResumeRecord>& record) {
  const RunOptions& options = brief.options;
  const std::string path = options.runners.job_file + ".resume";
  const auto open = [&] { record.emplace(path, facts_for_resuming(brief), any_seed(options)); };
  if (options.resume) return open();
  if (!expects_restarts()) return;
  if (!may_be_from_earlier_run(path)) {
    if (!fs::exists(path)) open();
    return;
  }
  try {
    open();
  } catch (const InputError&) {
    fs::remove(path);
    open();
  }
}

void be_root(const RunOptions& options, ElasticRoot& root, std::optional<Script>& compiled) {
  const dml::Library library = dml::Library::of(options.library);
  Brief brief{fs::current_path(), script_of(options), options};
  Script& script = compiled.emplace(options, library, brief.source);
  brief.options.library = library.trees();
  brief.files = facts_of_files(script);

  std::optional<ResumeRecord> record;
  open_record(brief, record);
  root.start_runners(net::view_of(brief.bytes()));
  if (record) record->start();
  const JobHost host(script.evaluated(), {}, record ? &*record : nullptr);
  Context context{.print = options.print ? options.print : [](std::string_view) {},
                  .random_seed = record ? record->seed() : any_seed(options),
                  .overwrite = options.overwrite,
                  .files_written = record ? record->files_written() : std::set<std::string>(),
                  .host = &host};
  try {
    script.run_and_report(options, " of the root", [&] {
      runtime::spread::ElasticLoops(root.transport(), options.runners, record ? &*record : nullptr)
          .run_script(script.executable(), context);
      return std::string();
    });
  } catch (...) {
    if (record && !options.resume) record->remove();
    throw;
  }
  if (record) record->remove();
}

}  // namespace

void run_with_runners(const RunOptions& options) {
  tasks::check_options(options.runners);
  std::optional<Script> script;
  run_elastic(
      {"run", options.gang, options.ranks, options.threads, options.trace}, options.runners,
      [&](ElasticRoot& root) { be_root(options, root, script); },
      [&](const RunnerPlace& place, std::string_view brief) {
        script ? take_tasks(place, *script) : join_run(place, brief);
      });
}

void join_run(const RunnerPlace& place, std::string_view brief) {
  const auto [folder, source, options, files] = Brief::read(brief);
  if (const std::error_code error = place.enter_folder(folder))
    fail<InputError>("cannot work in the job's folder `{}`: {}", folder, error.message());
  Script script(options, dml::Library::of_trees(options.library), source);
  const JobFacts own = facts_of_files(script);
  if (own != files) {
    const auto [ours, theirs] = std::ranges::mismatch(own, files);
    fail<InputError>("{} is not what the job was started with", ours != own.end() ? ours->name : theirs->name);
  }
  take_tasks(place, script);
}

}  // namespace fanfold::jobs
