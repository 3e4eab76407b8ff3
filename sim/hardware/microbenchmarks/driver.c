// usage: BENCHMARK [TURNS [--backtrace]]

#include "sim/hardware/microbenchmarks/driver.h"

#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

unsigned long spin_turns = 2000000;
static int prints_backtraces;

/// One line of return addresses from glibc's unwinder, starting with that of the spin.
static void print_backtrace(void) {
  enum { most_frames = 512, own_frames = 2 };
  void* frames[most_frames];
  const int count = backtrace(frames, most_frames);
  flockfile(stdout);
  for (int frame = own_frames; frame < count; ++frame) printf("%p ", frames[frame]);
  printf("\n");
  fflush(stdout);
  funlockfile(stdout);
}

void spin(void) {
  if (prints_backtraces) print_backtrace();
  BUSY_LOOP(spin_turns);
}

void spin_after(void) {
  if (prints_backtraces) print_backtrace();
  BUSY_LOOP(spin_turns);
}

void descend(int levels, void (*action)(void)) {
  if (levels > 1) {
    descend(levels - 1, action);
  } else {
    action();
  }
}

int main(int argc, char** argv) {
  char* rest = "";
  if (argc > 1) spin_turns = strtoul(argv[1], &rest, 10);
  prints_backtraces = argc == 3 && strcmp(argv[2], "--backtrace") == 0;
  if (spin_turns == 0 || *rest != '\0' || argc > 2 + prints_backtraces) {
    fprintf(stderr, "usage: %s [TURNS [--backtrace]]\n", argv[0]);
    return 2;
  }
  run();
  return 0;
}
