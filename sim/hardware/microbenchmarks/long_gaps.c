// More cycles between two calls than an entry can count, and then hardly any.

#include "sim/hardware/microbenchmarks/driver.h"

void run(void) {
  for (int round = 0; round < spins_per_run; ++round) {
    // Each turn waits for the last one's product, so no core takes fewer than 3 cycles for it.
    unsigned long turns = 40000;
    unsigned long product = 3;
    __asm__ volatile("1: imul %1, %1; dec %0; jnz 1b" : "+r"(turns), "+r"(product) : : "cc");
    spin_after();
    if (round % 2 == 0) descend(1, spin);
  }
}
