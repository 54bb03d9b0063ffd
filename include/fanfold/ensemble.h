/* Makes a simulation in C, C++ or anything that can call C a runner of `fanfold ensemble --external`. Link
 * libfanfold_ensemble. It never exits, prints no errors, installs no signal handlers and lets no exception out.
 * docs/ensemble-models.md is the manual, and fanfold/ensemble_mpi.h has a runner that spans MPI ranks. */
#ifndef FANFOLD_ENSEMBLE_H
#define FANFOLD_ENSEMBLE_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These are also the exit statuses of fanfold's commands. */
enum fanfold_ensemble_status { FANFOLD_ENSEMBLE_DONE, FANFOLD_ENSEMBLE_FAILED, FANFOLD_ENSEMBLE_BAD_INPUT };

/* One member's turn in one cycle. Any runner may get it, and more than one may, so all that the model computes must
 * follow from the turn and the state. */
typedef struct fanfold_turn {
  int64_t member; /* from 1 */
  int64_t cycle;  /* from 1, and 0 for init */
  uint64_t seed;  /* of this member and cycle */
} fanfold_turn;

/* The functions run on the thread that called fanfold_ensemble_run. Each returns 0, or anything else to fail the job.
 * In a team, all ranks are called together, `state` is a rank's slice, and rank 0's weight and summary count. */
typedef struct fanfold_model {
  int64_t state_size;       /* the values in a whole state */
  int64_t observation_size; /* the columns that the observations must have */
  int64_t summary_size;     /* 0 if there is no summary */
  void* context;            /* is passed to the functions */
  int (*init)(void* context, const fanfold_turn* turn, double* state);
  int (*step)(void* context, const fanfold_turn* turn, double* state);
  int (*log_weight)(void* context, const fanfold_turn* turn, const double* state, const double* observation,
                    double* weight);
  int (*summary)(void* context, const fanfold_turn* turn, const double* state, double* summary); /* may be null */
} fanfold_model;

/* Processes that are one runner together, each with a slice of every state. The slices may be uneven, empty and in any
 * order, but must cover the state exactly. The functions are collectives with their root on rank 0, which return 0
 * for success. They move 8-byte words unchanged, and `counts`, `starts` and `whole` mean something only on rank 0. */
typedef struct fanfold_team {
  int64_t rank;
  int64_t ranks;
  int64_t slice_start; /* from 0 */
  int64_t slice_size;
  void* context; /* is passed to the functions */
  int (*broadcast)(void* context, void* words, int64_t count);
  int (*scatter)(void* context, const void* whole, const int64_t* counts, const int64_t* starts, void* part,
                 int64_t count);
  int (*gather)(void* context, const void* part, int64_t count, void* whole, const int64_t* counts,
                const int64_t* starts);
} fanfold_team;

#pragma GCC visibility push(default)

/* Joins the job of a job file, and steps members until the job ends or this runner has left. `team` is null for a lone
 * process. All ranks of a team call this, and get the same status and message. A process is one runner at a time. */
int fanfold_ensemble_run(const char* job_file, const fanfold_model* model, const fanfold_team* team);

/* Why this thread's latest run did not return FANFOLD_ENSEMBLE_DONE, or "". It is valid until its next run. */
const char* fanfold_ensemble_error(void);

/* For a model's function to say why it fails: `return fanfold_ensemble_fail("the solver diverged");` */
int fanfold_ensemble_fail(const char* reason);

/* Makes the present run, or else the next, finish the task that it has begun, give back the others and return. Any
 * thread or signal handler may call it, on any rank of a team. */
void fanfold_ensemble_leave(void);

/* A number in [0, 1), and a standard normal one, that follow from the turn's seed and the two indices alone. Number the
 * turn's uses of random numbers with `draw`, and give a value's place in the whole state as `position`: the result is
 * then the same however the state is sliced. Any thread may call them. */
double fanfold_ensemble_uniform(const fanfold_turn* turn, int64_t draw, int64_t position);
double fanfold_ensemble_normal(const fanfold_turn* turn, int64_t draw, int64_t position);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */

#endif
