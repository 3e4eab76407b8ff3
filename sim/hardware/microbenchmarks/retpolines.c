// An indirect call and an indirect jump through a retpoline, which makes a call and then returns
// to the target.

#include "sim/hardware/microbenchmarks/driver.h"

void thunk(void (*target)(void));
ASSEMBLY_FUNCTION(thunk,
                  "call 2f;"
                  "1: pause; lfence; jmp 1b;"
                  "2: .cfi_adjust_cfa_offset 8; mov %rdi, (%rsp); ret");

void jump_through_thunk(void (*target)(void));
ASSEMBLY_FUNCTION(jump_through_thunk, "jmp thunk");

static void call_indirectly(void) { thunk(spin); }

static void jump_indirectly(void) { jump_through_thunk(spin_after); }

void run(void) {
  for (int round = 0; round < spins_per_run / 2; ++round) {
    descend(3, call_indirectly);
    descend(40, jump_indirectly);
  }
}
