#include "jobs/ensemble/script_runner.h"

#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>
#include <optional>

#include "base/counted.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/printable.h"
#include "base/script_error.h"
#include "dml/diagnostic.h"
#include "jobs/ensemble/lane_stepper.h"
#include "jobs/host/job_host.h"
#include "matrix/canonical_nan.h"
#include "runtime/machine.h"
#include "table/write/journal.h"

namespace fanfold::jobs {
namespace {

Matrix matrix_of(StateShape shape, const double* values) {
  Matrix matrix = Matrix::uninitialized(shape.rows, shape.cols);
  std::copy_n(values, shape.values(), matrix.mutable_data());
  return matrix;
}

Matrix cell_of(std::int64_t number) { return Matrix::filled(1, 1, static_cast<double>(number)); }

class alignas(64) ScriptStepper final : public Stepper {
 public:
  ScriptStepper(const ScriptModel& model, EvalCache& evaluated, Progress& screen, runtime::Limits limits)
      : model_(model),
        screen_(screen),
        lanes_(model, limits.cancelled),
        host_(evaluated, limits),
        context_{.print = [this](std::string_view line) { print(line); }, .host = &host_},
        init_(model.init().executable, context_, limits),
        step_(model.step().executable, context_, limits),
        log_weight_(model.log_weight().executable, context_, limits) {
    if (model.summary() != nullptr) summary_.emplace(model.summary()->executable, context_, limits);
  }

  StateShape probe(const Turn& turn) override {
    // The first cycle does this again, so what it prints is of use only if it fails.
    held_lines_.emplace();
    try {
      const StateShape shape = shape_of_first(turn);
      held_lines_.reset();
      return shape;
    } catch (...) {
      for (const std::string& line : std::exchange(held_lines_, {}).value_or(std::vector<std::string>()))
        screen_.print_line(line);
      throw;
    }
  }

  void step(Batch& batch) override {
    if (batch.parents.empty()) make_first_states(batch);
    const Matrix cycle = cell_of(batch.cycle);
    for (const Tile tile : Tile::all_of(batch)) {
      if (!lanes_.step(batch, tile, cycle)) step_each(batch, tile, cycle);
    }
  }

  void weigh(Batch& batch) override {
    const Matrix observation = matrix_of({1, std::ssize(batch.observation)}, batch.observation.data());
    for (const Tile tile : Tile::all_of(batch)) {
      if (!lanes_.weigh(batch, tile, observation)) weigh_each(batch, tile, observation);
    }
  }

 private:
  void step_each(Batch& batch, Tile tile, const Matrix& cycle) {
    for (std::int64_t at = tile.begin; at < tile.end; ++at) {
      std::array<Value, 2> arguments{matrix_of(batch.shape, batch.parents[at]), cycle};
      keep(call(step_, batch.turn(at, batch.cycle), 0, std::move(arguments)), model_.step(), batch, at);
    }
  }

  void weigh_each(Batch& batch, Tile tile, const Matrix& observation) {
    for (std::int64_t at = tile.begin; at < tile.end; ++at) {
      const Turn turn = batch.turn(at, batch.cycle);
      Value state = matrix_of(batch.shape, batch.state(at).data());
      std::array<Value, 2> arguments{summary_ ? Value(state) : std::exchange(state, {}), observation};
      const Value weight = call(log_weight_, turn, kDrawsOfWeight, std::move(arguments));
      if (!weight.is_number())
        refuse(model_.log_weight(), text("the log weight is {}, not a number", describe(weight)));
      batch.add_log_weight(weight.number());
      summary_ ? add_summary(batch, turn, std::move(state)) : batch.add_summary(batch.state(at));
    }
  }

  template <std::size_t Count>
  Value call(runtime::Machine& machine, const Turn& turn, std::uint64_t draws, std::array<Value, Count> arguments) {
    // Nothing that one member does may depend on which members this slot ran before.
    turn_ = turn;
    context_.random_seed = turn.seed;
    context_.random_calls = draws;
    if (!context_.files_written.empty()) context_.files_written.clear();
    try {
      return std::move(machine.run(arguments).front());
    } catch (const ScriptFailure& failure) {
      throw ScriptFailure(failure.what() + whereabouts(), failure.summary());
    } catch (const ScriptError& error) {
      throw ScriptError(error.what() + whereabouts(), error.summary());
    }
  }

  Value init(const Turn& turn) { return call(init_, turn, 0, std::array<Value, 1>{cell_of(turn.member)}); }

  StateShape shape_of_first(const Turn& turn) {
    const Value state = init(turn);
    if (!state.is(Kind::matrix) || state.matrix().size() == 0)
      refuse(model_.init(), text("the state is {}, not a matrix with values", describe(state)));
    const StateShape shape{state.matrix().rows(), state.matrix().cols()};
    if (!summary_ && shape.values() > StateShape::kMostWithoutSummary) {
      dml::reject(model_.init().result,
                  text("the state has {}, and above {} the model needs a function `summary`",
                       counted(shape.values(), "value"), StateShape::kMostWithoutSummary),
                  "add `summary = function(Matrix[Double] state) return (Matrix[Double] values)`, whose weighted "
                  "means are written");
    }
    return shape;
  }

  // They are stepped where they lie.
  void make_first_states(Batch& batch) {
    for (std::int64_t at = 0; at < batch.members; ++at) {
      keep(init(batch.turn(at, 0)), model_.init(), batch, at);
      batch.parents.push_back(batch.state(at).data());
    }
  }

  void add_summary(Batch& batch, const Turn& turn, Value state) {
    const Value summary = call(*summary_, turn, kDrawsOfSummary, std::array<Value, 1>{std::move(state)});
    if (summary.is_number()) return batch.add_summary(std::array{summary.number()});
    if (!summary.is(Kind::matrix)) refuse(*model_.summary(), text("the summary is {}, not numbers", describe(summary)));
    batch.add_summary(summary.matrix().cells());
  }

  void keep(const Value& state, const ScriptModel::Function& maker, Batch& batch, std::int64_t at) const {
    if (!state.is(Kind::matrix) || StateShape{state.matrix().rows(), state.matrix().cols()} != batch.shape) {
      refuse(maker, text("the state is {}, but `init` made it {}x{} for member 1", describe(state), batch.shape.rows,
                         batch.shape.cols));
    }
    std::ranges::transform(state.matrix().cells(), batch.state(at).begin(), canonical);
  }

  [[noreturn]] void refuse(const ScriptModel::Function& function, const std::string& message) const {
    throw ScriptFailure(render_diagnostic(function.result, message) + whereabouts(), message);
  }

  [[nodiscard]] std::string whereabouts() const { return "\n  for " + whose(turn_); }

  void print(std::string_view line) {
    std::string labelled = labelled_lines(whose(turn_), line);
    held_lines_ ? held_lines_->push_back(std::move(labelled)) : screen_.print_line(labelled);
  }

  const ScriptModel& model_;
  Progress& screen_;
  LaneStepper lanes_;
  Turn turn_{};
  std::optional<std::vector<std::string>> held_lines_;
  JobHost host_;
  Context context_;
  runtime::Machine init_;
  runtime::Machine step_;
  runtime::Machine log_weight_;
  std::optional<runtime::Machine> summary_;
};

}  // namespace

void run_script_members(const RunnerPlace& place, std::string_view brief, Progress& screen) {
  const EnsembleBrief job = EnsembleBrief::read(brief);
  if (job.is_external)
    fail<InputError>("this ensemble was started with --external, so only your model's own program can join it");
  // A model that names no other file works from anywhere.
  std::error_code ignored;
  if (place.transport.rank() != 0 && !std::filesystem::equivalent(".", job.working_folder, ignored))
    ignored = place.enter_folder(job.working_folder);

  ScriptModel model(job.model);
  if (table::digest_of(model.facts()) != job.scripts_digest)
    fail<InputError>("the scripts that `{}` uses are not the same here as for the job's root", job.model.script.name);
  EvalCache evaluated(model.workspace(), /*fuse=*/true);
  std::deque<ScriptStepper> slots;
  std::vector<Stepper*> steppers(thread_count());
  for (Stepper*& stepper : steppers)
    stepper = &slots.emplace_back(model, evaluated, screen, runtime::Limits{.cancelled = place.abandoned});
  run_batches(place, job, steppers);
}

void join_ensemble(const RunnerPlace& place, std::string_view brief) {
  Progress screen(/*wanted=*/false);
  run_script_members(place, brief, screen);
}

}  // namespace fanfold::jobs
