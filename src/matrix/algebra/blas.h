#pragma once

#include <cblas.h>
#define LAPACK_COMPLEX_CPP
#include <lapacke.h>

#include "matrix/matrix.h"

namespace fanfold::algebra {

// OpenBLAS's routines. Each runs on the calling thread alone, and any number of threads may call them at once.
struct Blas {
  decltype(&cblas_dgemm) dgemm;
  decltype(&cblas_dtrsm) dtrsm;
  decltype(&LAPACKE_dgetrf_work) dgetrf;
  decltype(&LAPACKE_dgeqrf_work) dgeqrf;
  decltype(&LAPACKE_dsyevd_work) dsyevd;
  decltype(&LAPACKE_dpotrf_work) dpotrf;
  decltype(&LAPACKE_dgesdd_work) dgesdd;
};

// Loads the library on first use, so that a job which needs none of it starts sooner. Throws JobError if it is missing.
const Blas& blas();

// A size as the library takes it. Throws JobError if it is too large for that.
int blas_size(Index size);

}  // namespace fanfold::algebra
