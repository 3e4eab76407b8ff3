// Sleeps, and so enters the kernel and gives up the CPU, before each spin.

#include <unistd.h>

#include "sim/hardware/microbenchmarks/driver.h"

static void sleep_and_spin(void) {
  usleep(200);
  spin_after();
}

void run(void) {
  for (int round = 0; round < spins_per_run; ++round) descend(5, sleep_and_spin);
}
