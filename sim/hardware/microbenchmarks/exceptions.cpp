// An exception leaves frames without a return, its unwinder's among them.

#include "sim/hardware/microbenchmarks/driver.h"

namespace {

struct Thrown {};

void throw_and_spin(void (*thrower)()) {
  try {
    descend(3, thrower);
  } catch (const Thrown&) {
    spin_after();
  }
}

}  // namespace

extern "C" void skipped() { throw Thrown(); }

void run() {
  for (int round = 0; round < spins_per_run; ++round) throw_and_spin(skipped);
}
