/* Records events into a file that survives kill -9, for C, C++ and anything that can call C. Link libfanfold_trace,
 * and run with FANFOLD_TRACE=DIR. docs/tracing.md describes the settings, and `fanfold trace DIR` reads the files.
 * Any thread may call any function. None fails the caller: trouble is a warning on standard error. */
#ifndef FANFOLD_TRACE_H
#define FANFOLD_TRACE_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this part is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef uint32_t fanfold_trace_name;

enum fanfold_trace_flags {
  /* Time in this region is spent waiting, and does not count as busy. */
  FANFOLD_TRACE_WAITING = 1,
  /* An end closes the latest open region with the same parameter (any, if that is -1), whichever thread began it.
   * Such regions may overlap. Without this flag an end closes its own thread's latest, whatever the parameters. */
  FANFOLD_TRACE_MATCHED = 2
};

enum fanfold_trace_kind { FANFOLD_TRACE_BEGIN = 1, FANFOLD_TRACE_END, FANFOLD_TRACE_POINT, FANFOLD_TRACE_COUNTER };

/* The same text gives the same name, whether or not tracing is on yet. It takes a lock, so keep the result.
 * `unit` may be null. If it is not, the parameter of an end or a point is an amount of it, and reports give its rate.
 */
fanfold_trace_name fanfold_trace_define(const char* text, unsigned flags, const char* unit);

/* Says what the calling thread is for, such as "model". Reports group by it. The default is the process's role. */
void fanfold_trace_thread_role(const char* role);

/* Puts all events so far on the disk itself, where they survive the loss of the machine. */
void fanfold_trace_sync(void);

/* For the functions below. */
extern int fanfold_trace_is_on;
void fanfold_trace_record(fanfold_trace_name name, enum fanfold_trace_kind kind, int64_t parameter);

#pragma GCC visibility pop

static inline int fanfold_trace_enabled(void) {
  return (int)__builtin_expect(__atomic_load_n(&fanfold_trace_is_on, __ATOMIC_RELAXED), 0);
}
static inline void fanfold_trace_begin(fanfold_trace_name name, int64_t parameter) {
  if (fanfold_trace_enabled() != 0) fanfold_trace_record(name, FANFOLD_TRACE_BEGIN, parameter);
}
static inline void fanfold_trace_end(fanfold_trace_name name, int64_t parameter) {
  if (fanfold_trace_enabled() != 0) fanfold_trace_record(name, FANFOLD_TRACE_END, parameter);
}
static inline void fanfold_trace_point(fanfold_trace_name name, int64_t parameter) {
  if (fanfold_trace_enabled() != 0) fanfold_trace_record(name, FANFOLD_TRACE_POINT, parameter);
}
static inline void fanfold_trace_counter(fanfold_trace_name name, int64_t value) {
  if (fanfold_trace_enabled() != 0) fanfold_trace_record(name, FANFOLD_TRACE_COUNTER, value);
}
/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */

#ifdef __cplusplus
}

namespace fanfold {
namespace trace {  // NOLINT(modernize-concat-nested-namespaces): users' code may be C++11

// Define one for each kind of event, usually as a constant of its file.
class Name {
 public:
  explicit Name(const char* text, unsigned flags = 0, const char* unit = nullptr) noexcept
      : id_(fanfold_trace_define(text, flags, unit)) {}

  void begin(int64_t parameter = 0) const { fanfold_trace_begin(id_, parameter); }
  void end(int64_t parameter = 0) const { fanfold_trace_end(id_, parameter); }
  void point(int64_t parameter = 0) const { fanfold_trace_point(id_, parameter); }
  void count(int64_t value) const { fanfold_trace_counter(id_, value); }

 private:
  fanfold_trace_name id_;
};

// A region that lasts as long as this object. Its end repeats the parameter, unless it is given another.
class Scope {
 public:
  explicit Scope(const Name& name, int64_t parameter = 0) : name_(name), closing_(parameter) { name_.begin(parameter); }
  ~Scope() { name_.end(closing_); }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  void close_with(int64_t parameter) { closing_ = parameter; }

 private:
  Name name_;
  int64_t closing_;
};

}  // namespace trace
}  // namespace fanfold
#endif

#endif
