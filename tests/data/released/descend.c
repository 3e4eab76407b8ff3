// The program of the stored case format-1/descend: small, and deeper than a ring of 16.
//
//   gcc -O1 -static -nostdlib -fno-ident -Wl,--build-id,-z,noseparate-code descend.c -o descend
//   lbrsim trace --cpu haswell -c 300 -o case -- ./descend

__attribute__((noinline)) static void spin(void) {
  for (volatile int turn = 0; turn < 12; ++turn) {
  }
}

__attribute__((noinline)) static int descend(int levels) {
  spin();
  return levels == 0 ? 0 : descend(levels - 1) + 1;
}

void _start(void) {
  const int status = descend(24) - 24;
  __asm__ volatile("syscall" : : "a"(60), "D"(status));
  __builtin_unreachable();
}
