// One function, 200 calls deep: every entry of the ring is the same.

#include "sim/hardware/microbenchmarks/driver.h"

static void recurse(int levels) {
  spin();
  if (levels > 1) recurse(levels - 1);
}

void run(void) { recurse(spins_per_run); }
