// A function that ends in a jump to another.

#include "sim/hardware/microbenchmarks/driver.h"

void tail_caller(void);
ASSEMBLY_FUNCTION(tail_caller, "jmp spin");

void run(void) {
  for (int round = 0; round < spins_per_run; ++round) descend(3, tail_caller);
}
