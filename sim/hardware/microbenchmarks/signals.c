// Nothing calls a signal handler, yet it returns.

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sim/hardware/microbenchmarks/driver.h"

static void handler(int number) {
  (void)number;
  spin();
}

static void interrupted(void) {
  // Made here and not in libc, so that the signal arrives while this is the innermost frame.
  const long process = getpid();
  long result = SYS_kill;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"(process), "S"((long)SIGUSR1)
                   : "rcx", "r11", "memory");
  spin_after();
}

void run(void) {
  const struct sigaction action = {.sa_handler = handler};
  sigaction(SIGUSR1, &action, NULL);
  for (int round = 0; round < spins_per_run / 2; ++round) descend(4, interrupted);
}
