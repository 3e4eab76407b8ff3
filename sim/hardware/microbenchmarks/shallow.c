// A stack that rises and falls, and never outgrows the ring.

#include "sim/hardware/microbenchmarks/driver.h"

void run(void) {
  for (int round = 0; round < spins_per_run; ++round) descend(1 + round % 7, spin);
}
