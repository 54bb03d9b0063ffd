/* Does what its arguments say, one after another. Points count up from 0. */
#include <errno.h>
#include <fanfold/trace.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static fanfold_trace_name tick, interrupt;
static long ticks;
static volatile sig_atomic_t interrupts;
static pthread_barrier_t all_recording;

static void points(long count) {
  for (long i = 0; i < count; ++i) {
    errno = EDOM;
    fanfold_trace_point(tick, ticks++);
    if (errno != EDOM) abort();
  }
}

static void on_alarm(int number) {
  (void)number;
  fanfold_trace_point(interrupt, interrupts++);
}

static void points_under_signals(long count) {
  const struct itimerval often = {{0, 200}, {0, 200}}, never = {{0, 0}, {0, 0}};
  const struct sigaction action = {.sa_handler = on_alarm};
  sigaction(SIGALRM, &action, NULL);
  setitimer(ITIMER_REAL, &often, NULL);
  while (interrupts < count && ticks < 500000) points(1);
  while (interrupts < count) pause();
  setitimer(ITIMER_REAL, &never, NULL);
  signal(SIGALRM, SIG_IGN);
  printf("%ld %d\n", ticks, (int)interrupts);
}

static void* record_for_ever(void* unused) {
  for (long i = 0;; ++i) {
    fanfold_trace_point(tick, i);
    if (i == 0) pthread_barrier_wait(&all_recording);
  }
  return unused;
}

static void start_threads(long count) {
  pthread_barrier_init(&all_recording, NULL, count + 1);
  for (long i = 0; i < count; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, record_for_ever, NULL);
    pthread_detach(thread);
  }
  pthread_barrier_wait(&all_recording);
}

/* The child records, says so, and exits with 9 when standard input closes. */
static void fork_child(void) {
  if (fork() != 0) return;
  fanfold_trace_point(fanfold_trace_define("child", 0, NULL), 0);
  points(5000);
  puts("child");
  fflush(stdout);
  getchar();
  exit(9);
}

/* As daemons do. The number of the trace's descriptor goes to a file of the program's. */
static void replace_descriptors(void) {
  const int own = open("own", O_RDWR | O_CREAT, 0666);
  for (int number = 3; number < 32; ++number) dup2(own, number);
}

/* A thread of the library that did not block the signal would take it, and so end the process. */
static void wait_for_own_signal(void) {
  sigset_t user;
  int number;
  sigemptyset(&user);
  sigaddset(&user, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &user, NULL);
  kill(getpid(), SIGUSR1);
  sigwait(&user, &number);
}

int main(int argc, char** argv) {
  tick = fanfold_trace_define("tick", 0, NULL);
  interrupt = fanfold_trace_define("interrupt", 0, NULL);
  for (int i = 1; i < argc; ++i) {
    const char* action = strtok(argv[i], "=");
    const char* value = strtok(NULL, "");
    const long number = value != NULL ? strtol(value, NULL, 10) : 0;
    if (strcmp(action, "points") == 0) points(number);
    else if (strcmp(action, "signals") == 0) points_under_signals(number);
    else if (strcmp(action, "threads") == 0) start_threads(number);
    else if (strcmp(action, "fork") == 0) fork_child();
    else if (strcmp(action, "reap") == 0) wait(NULL);
    else if (strcmp(action, "descriptors") == 0) replace_descriptors();
    else if (strcmp(action, "sigwait") == 0) wait_for_own_signal();
    else if (strcmp(action, "sync") == 0) fanfold_trace_sync();
    else if (strcmp(action, "say") == 0) puts(value);
    else if (strcmp(action, "wait") == 0) getchar();
    else if (strcmp(action, "kill") == 0) raise(SIGKILL);
    else if (strcmp(action, "pthread_exit") == 0) pthread_exit(NULL);
    else if (strcmp(action, "exit") == 0) exit((int)number);
    else abort();
    fflush(stdout);
  }
  return 0;
}
