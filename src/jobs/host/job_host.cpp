#include "jobs/host/job_host.h"

#include <exception>
#include <utility>

#include "base/error.h"
#include "base/script_error.h"
#include "runtime/failure.h"

namespace fanfold::jobs {
namespace {

using Clock = std::chrono::steady_clock;
using runtime::NestedFailure;

// Unlike ordinary calls, each of these takes room on the thread's own stack.
constexpr int kDeepestEvals = 200;

class HostChange {
 public:
  HostChange(Context& context, const Host& host) : context_(context), outer_(std::exchange(context.host, &host)) {}
  HostChange(const HostChange&) = delete;
  HostChange& operator=(const HostChange&) = delete;
  ~HostChange() { context_.host = outer_; }

 private:
  Context& context_;
  const Host* outer_;
};

List spread(List list) {
  list.names.resize(list.entries.size());
  return list;
}

}  // namespace

Value JobHost::call(const NamedFunction& function, List arguments, Context& context) const {
  if (depth_ == kDeepestEvals) fail<JobError>("calls of `eval` are nested more than {} deep", kDeepestEvals);
  std::exception_ptr failure;
  try {
    if (arguments.entries.size() == 1 && arguments.entries[0].is(Kind::list) && arguments.names[0].empty() &&
        !cache_->takes_one_list(function)) {
      arguments = spread(arguments.entries[0].list());
    }
    return run_nested(cache_->compiled(function, arguments.names), arguments.entries, context);
  } catch (const ScriptFailure& error) {
    failure = std::make_exception_ptr(JobError(error.summary()));
  } catch (const ScriptError& error) {
    failure = std::make_exception_ptr(InputError(error.summary()));
  } catch (const NestedFailure& nested) {
    failure = nested.error;
  }
  if (depth_ > 0) throw NestedFailure(failure);
  std::rethrow_exception(failure);
}

// The machine that called looks at its clock only afterwards, so the nested ones share the time of the outermost.
Value JobHost::run_nested(const runtime::Executable& program, std::span<const Value> arguments,
                          Context& context) const {
  JobHost nested = *this;
  nested.arguments_ = arguments;
  if (nested.depth_++ == 0) nested.outermost_began_ = Clock::now();
  if (limits_.seconds > 0 && Clock::now() - nested.outermost_began_ > std::chrono::duration<double>(limits_.seconds))
    fail<JobError>("timed out after {} s", limits_.seconds);

  const HostChange change(context, nested);
  runtime::Machine machine(program, context, limits_);
  const std::span<Value> results = machine.run({});
  return results.empty() ? Value() : std::move(results.front());
}

}  // namespace fanfold::jobs
