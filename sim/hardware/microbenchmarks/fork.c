// A child has its parent's stack, but not its ring.

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/hardware/microbenchmarks/driver.h"

enum { child_count = 4 };

static void fork_and_wait(void) {
  const pid_t child = fork();
  if (child < 0) abort();
  if (child == 0) {
    for (int round = 0; round < spins_per_run / child_count; ++round) spin_after();
    _exit(0);
  }
  waitpid(child, NULL, 0);
}

void run(void) {
  for (int number = 0; number < child_count; ++number) descend(5, fork_and_wait);
}
