// Threads with shallow stacks, started from a deep one.

#include <pthread.h>
#include <stdlib.h>

#include "sim/hardware/microbenchmarks/driver.h"

enum { thread_count = 4 };

static void* work(void* unused) {
  for (int round = 0; round < spins_per_run / thread_count; ++round) descend(1 + round % 4, spin);
  return unused;
}

static void start_threads(void) {
  pthread_t threads[thread_count];
  for (int number = 0; number < thread_count; ++number) {
    if (pthread_create(&threads[number], NULL, work, NULL) != 0) abort();
  }
  for (int number = 0; number < thread_count; ++number) pthread_join(threads[number], NULL);
}

void run(void) { descend(10, start_threads); }
