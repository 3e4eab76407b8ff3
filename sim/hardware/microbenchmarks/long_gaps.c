// More cycles between two calls than an entry can count.

#include "sim/hardware/microbenchmarks/driver.h"

enum { gap_turns = 500000, gap_count = 10 };

void run(void) {
  for (int gap = 0; gap < gap_count; ++gap) {
    BUSY_LOOP(gap_turns);
    spin_after();
    for (int round = 1; round < spins_per_run / gap_count; ++round) spin();
  }
}
