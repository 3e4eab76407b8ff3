// swapcontext changes the stack, and the ring knows nothing of it.

#include <ucontext.h>

#include "sim/hardware/microbenchmarks/driver.h"

static ucontext_t scheduler;
static ucontext_t coroutine;
static char coroutine_stack[1 << 16];

static void generate(void) {
  for (;;) {
    spin_after();
    swapcontext(&coroutine, &scheduler);
  }
}

static void resume(void) {
  spin();
  swapcontext(&scheduler, &coroutine);
}

void run(void) {
  getcontext(&coroutine);
  coroutine.uc_stack.ss_sp = coroutine_stack;
  coroutine.uc_stack.ss_size = sizeof(coroutine_stack);
  makecontext(&coroutine, generate, 0);
  for (int round = 0; round < spins_per_run / 2; ++round) descend(3, resume);
}
