#include "matrix/algebra/blas.h"

#include <dlfcn.h>
#include <sched.h>

#include <limits>

#include "base/error.h"

namespace fanfold::algebra {
namespace {

// As it loads, OpenBLAS starts a spinning thread for each further CPU that the loading thread may use. Narrowing that
// to one stops it, without changing an environment that other threads may be reading.
void* open_without_threads() {
  cpu_set_t allowed;
  cpu_set_t current;
  CPU_ZERO(&current);
  CPU_SET(sched_getcpu(), &current);
  const bool narrowed =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 && sched_setaffinity(0, sizeof current, &current) == 0;
  void* library = nullptr;
  // The Python package has a copy of its own: the thread count belongs to the library, which NumPy may be using too.
  for (const char* file : {"libfanfold_openblas.so", FANFOLD_OPENBLAS, "libopenblas.so.0"}) {
    if (library == nullptr) library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
  }
  if (narrowed) sched_setaffinity(0, sizeof allowed, &allowed);
  if (library == nullptr) fail<JobError>("cannot load OpenBLAS: {}", dlerror());
  return library;
}

template <class Function>
void bind(Function*& function, void* library, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr) fail<JobError>("the OpenBLAS library has no {}", name);
}

Blas load() {
  void* library = open_without_threads();
  void (*set_thread_count)(int) = nullptr;
  bind(set_thread_count, library, "openblas_set_num_threads");
  set_thread_count(1);
  Blas routines{};
  bind(routines.dgemm, library, "cblas_dgemm");
  bind(routines.dtrsm, library, "cblas_dtrsm");
  bind(routines.dgetrf, library, "LAPACKE_dgetrf_work");
  bind(routines.dgeqrf, library, "LAPACKE_dgeqrf_work");
  bind(routines.dsyevd, library, "LAPACKE_dsyevd_work");
  bind(routines.dpotrf, library, "LAPACKE_dpotrf_work");
  bind(routines.dgesdd, library, "LAPACKE_dgesdd_work");
  return routines;
}

}  // namespace

const Blas& blas() {
  static const Blas routines = load();
  return routines;
}

int blas_size(Index size) {
  if (size > std::numeric_limits<int>::max()) fail<JobError>("a size of {} is more than BLAS can handle", size);
  return static_cast<int>(size);
}

}  // namespace fanfold::algebra
