// longjmp leaves frames without a return, so their entries stay.

#include <setjmp.h>

#include "sim/hardware/microbenchmarks/driver.h"

static jmp_buf landing;

static void skipped(void) { longjmp(landing, 1); }

static void jump_and_spin(void) {
  if (setjmp(landing) == 0) descend(3, skipped);
  spin_after();
}

void run(void) {
  for (int round = 0; round < spins_per_run; ++round) jump_and_spin();
}
