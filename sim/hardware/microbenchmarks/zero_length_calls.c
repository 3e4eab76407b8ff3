// A call to the next instruction, which no return ever matches.

#include "sim/hardware/microbenchmarks/driver.h"

void read_instruction_pointer(void);
ASSEMBLY_FUNCTION(read_instruction_pointer,
                  "call 1f;"
                  "1: .cfi_adjust_cfa_offset 8; pop %rax; .cfi_adjust_cfa_offset -8; ret");

static void read_and_spin(void) {
  read_instruction_pointer();
  spin_after();
}

void run(void) {
  for (int round = 0; round < spins_per_run; ++round) descend(3, read_and_spin);
}
