/* A runner that spans MPI ranks. Dye drifts and spreads round a ring channel, with random inflow, and four gauges
 * measure it. Each rank holds a stretch of the channel. usage: ensemble_mpi JOBFILE */
#include <fanfold/ensemble_mpi.h>
#include <fanfold/trace.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>

#define CELLS 101
#define GAUGES 4
#define SUBSTEPS 4
static const double kFromUpstream = 0.4, kFromDownstream = 0.1, kKept = 0.48;
static const double kInflow = 0.5, kGaugeError = 0.25;

/* One rank's cells. */
typedef struct {
  int first, count;
  int upstream, downstream; /* ranks */
  fanfold_trace_name halo;
} stretch;

static int init(void* context, const fanfold_turn* turn, double* dye) {
  const stretch* own = context;
  for (int i = 0; i < own->count; ++i) dye[i] = fanfold_ensemble_normal(turn, 0, own->first + i);
  return 0;
}

static double passed_on(double value, int to, int from) {
  MPI_Sendrecv_replace(&value, 1, MPI_DOUBLE, to, 0, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return value;
}

static int step(void* context, const fanfold_turn* turn, double* dye) {
  const stretch* own = context;
  for (int substep = 0; substep < SUBSTEPS; ++substep) {
    fanfold_trace_begin(own->halo, substep);
    double before = passed_on(dye[own->count - 1], own->downstream, own->upstream);
    const double beyond = passed_on(dye[0], own->upstream, own->downstream);
    fanfold_trace_end(own->halo, substep);
    for (int i = 0; i < own->count; ++i) {
      const double here = dye[i];
      const double after = i + 1 < own->count ? dye[i + 1] : beyond;
      /* The position in the whole channel, so that it does not matter which rank has the cell. */
      const double inflow = kInflow * fanfold_ensemble_normal(turn, substep, own->first + i);
      dye[i] = kFromUpstream * before + kKept * here + kFromDownstream * after + inflow;
      before = here;
    }
  }
  return 0;
}

/* The mean of each quarter of the channel, on rank 0. A sum of doubles would depend on where the ranks' stretches end,
 * and a sum in fixed point does not. */
static int summary(void* context, const fanfold_turn* turn, const double* dye, double* means) {
  (void)turn;
  const stretch* own = context;
  int64_t parts[2][GAUGES] = {{0}}, totals[2][GAUGES] = {{0}};
  for (int i = 0; i < own->count; ++i) {
    const int quarter = (own->first + i) * GAUGES / CELLS;
    parts[0][quarter] += llround(ldexp(dye[i], 40));
    parts[1][quarter] += 1;
  }
  MPI_Reduce(parts, totals, 2 * GAUGES, MPI_INT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
  for (int i = 0; own->first == 0 && i < GAUGES; ++i) means[i] = ldexp((double)totals[0][i], -40) / totals[1][i];
  return 0;
}

/* Each gauge reads the mean of its quarter. */
static int log_weight(void* context, const fanfold_turn* turn, const double* dye, const double* readings,
                      double* weight) {
  double means[GAUGES] = {0};
  summary(context, turn, dye, means);
  *weight = 0;
  for (int i = 0; i < GAUGES; ++i) {
    if (isnan(readings[i])) continue; /* a gauge that is out of order */
    const double miss = (readings[i] - means[i]) / kGaugeError;
    *weight -= miss * miss / 2 + log(kGaugeError * sqrt(2 * M_PI));
  }
  return 0;
}

static void leave(int signal_number) {
  (void)signal_number;
  fanfold_ensemble_leave(); /* NOLINT(bugprone-signal-handler): it only sets a flag */
}

int main(int argc, char** argv) {
  int provided, rank, ranks;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc != 2 || ranks > CELLS) {
    if (rank == 0) fprintf(stderr, "usage: ensemble_mpi JOBFILE, on up to %d ranks\n", CELLS);
    MPI_Finalize();
    return FANFOLD_ENSEMBLE_BAD_INPUT;
  }
  signal(SIGTERM, leave);
  signal(SIGUSR1, leave); /* mpirun passes this one on, and does not follow it with SIGKILL */

  stretch own = {.first = CELLS * rank / ranks,
                 .count = CELLS * (rank + 1) / ranks - CELLS * rank / ranks,
                 .upstream = (rank + ranks - 1) % ranks,
                 .downstream = (rank + 1) % ranks,
                 .halo = fanfold_trace_define("halo", FANFOLD_TRACE_WAITING, NULL)};
  const fanfold_model model = {.state_size = CELLS,
                               .observation_size = GAUGES,
                               .summary_size = GAUGES,
                               .context = &own,
                               .init = init,
                               .step = step,
                               .log_weight = log_weight,
                               .summary = summary};
  const int status = fanfold_ensemble_run_mpi(argv[1], &model, MPI_COMM_WORLD, own.first, own.count);
  if (status != FANFOLD_ENSEMBLE_DONE && rank == 0) fprintf(stderr, "ensemble_mpi: %s\n", fanfold_ensemble_error());
  MPI_Finalize();
  return status;
}
