/* Stands between the example in C and the library, and does what these variables say on the rank MEDDLE_RANK, or on all.
 * HOLD_AT: in that cycle, prints "held RANK PID" and waits for the file GATE.
 * FAIL_AT, LEAVE_AT: fails the step, or asks to leave, in that cycle.
 * SHIFT_SLICE, SHIFT_SIZE: are added to the slice's start and the state's size. */
#include <fanfold/ensemble.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-identifier-naming): the linker's name */
int __real_fanfold_ensemble_run(const char* job_file, const fanfold_model* model, const fanfold_team* team);

static int rank;
static int (*real_step)(void*, const fanfold_turn*, double*);

static int setting(const char* name) {
  if (getenv("MEDDLE_RANK") != NULL && strtol(getenv("MEDDLE_RANK"), NULL, 10) != rank) return 0;
  return getenv(name) != NULL ? (int)strtol(getenv(name), NULL, 10) : 0;
}

static int step(void* context, const fanfold_turn* turn, double* state) {
  const int status = real_step(context, turn, state);
  if (setting("HOLD_AT") > 0 && turn->cycle >= setting("HOLD_AT") && access(getenv("GATE"), F_OK) != 0) {
    printf("held %d %d\n", rank, (int)getpid());
    fflush(stdout);
    while (access(getenv("GATE"), F_OK) != 0) usleep(10000);
  }
  if (turn->cycle == setting("LEAVE_AT")) fanfold_ensemble_leave();
  return turn->cycle == setting("FAIL_AT") ? fanfold_ensemble_fail("the solver diverged") : status;
}

/* NOLINTNEXTLINE(readability-identifier-naming): likewise */
int __wrap_fanfold_ensemble_run(const char* job_file, const fanfold_model* given_model, const fanfold_team* given_team) {
  fanfold_model model = *given_model;
  fanfold_team team = *given_team;
  rank = (int)team.rank;
  real_step = model.step;
  model.step = step;
  model.state_size += setting("SHIFT_SIZE");
  team.slice_start += setting("SHIFT_SLICE");
  const int status = __real_fanfold_ensemble_run(job_file, &model, &team);
  /* In a file, since mpirun drops the output of other ranks once one has failed. */
  char name[64];
  snprintf(name, sizeof name, "outcome.%d", rank);
  FILE* file = fopen(name, "w");
  fprintf(file, "%d %s", status, fanfold_ensemble_error());
  fclose(file);
  return status;
}
