#pragma once

#include <unistd.h>

#include <functional>
#include <string>
#include <system_error>

#include "python/bindings.h"

// What jobs share with the rest of the Python process: its end, its forks and its working folder.
namespace fanfold::python {

// Once the interpreter is ending, Python ends a daemon thread that asks for the GIL by unwinding its stack, which C++
// frames turn into an abort. Such a thread waits for the process to end instead.
template <class Wait>
void without_gil(Wait wait) noexcept {
  PyThreadState* state = PyEval_SaveThread();
  wait();
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    for (;;) pause();
  }
}

// Stands for threads of fanfold's that are running. When Python ends, it calls `stop` and waits a moment for a job. If
// any is left after all, the process ends without the libraries' destructors, which would pull the ground from under
// it.
class Presence {
 public:
  // Null for a gang, which is no job. Throws JobError for a job while another has left the working folder.
  explicit Presence(std::function<void()> stop);
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence();

 private:
  std::function<void()> stop_;
};

// A job's stay in another working folder, which is the whole process's and must therefore be the only job.
class FolderVisit {
 public:
  FolderVisit() = default;
  FolderVisit(const FolderVisit&) = delete;
  FolderVisit& operator=(const FolderVisit&) = delete;
  ~FolderVisit();

  // Throws InputError if it is another folder and other jobs are running.
  std::error_code enter(const std::string& folder);

 private:
  std::string home_;
  bool has_moved_ = false;
};

// Whether this process was forked from one that had run a job, whose threads and locks it lacks.
bool is_unusable_fork();

}  // namespace fanfold::python
