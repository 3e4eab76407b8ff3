// Preloaded into a traced program, this interrupts it now and then, asks libgcc's unwinder for the
// stack, and spins with the answer laid out as a chain of frame pointers. The samples that fall in
// the spin then carry that answer to check_truth: first the depth, then the return addresses.

#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)

#include <execinfo.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/time.h>

enum {
  most_frames = 1024,
  // The handler, its trampoline and the interrupted instruction are no calls of the program.
  own_frames = 3,
  // The kernel follows no more.
  most_links = 127,
  interval_microseconds = 4000,
};

struct Link {
  const struct Link* next;
  uintptr_t word;
};

/// Spins for 120,000 instructions, which is more than the default period.
void hold_chain(const struct Link* chain);
__asm__(
    ".text; .hidden hold_chain; hold_chain: push %rbp; mov %rdi, %rbp; mov $60000, %eax;"
    ".type witness_testifies, @function; witness_testifies: dec %eax; jnz witness_testifies;"
    ".size witness_testifies, .-witness_testifies; pop %rbp; ret");

static void testify(int signal) {
  (void)signal;
  void* frames[most_frames];
  const int count = backtrace(frames, most_frames);
  if (count <= own_frames || count == most_frames) return;
  struct Link chain[most_links] = {{NULL, (uintptr_t)(count - own_frames)}};
  for (int link = 1; link < most_links && own_frames + link <= count; ++link) {
    chain[link - 1].next = &chain[link];
    chain[link].word = (uintptr_t)frames[own_frames + link - 1];
  }
  hold_chain(chain);
}

__attribute__((constructor)) static void start(void) {
  // The first call loads libgcc, which a handler must not do.
  void* frame = NULL;
  backtrace(&frame, 1);
  const struct sigaction action = {.sa_handler = testify, .sa_flags = SA_RESTART};
  sigaction(SIGPROF, &action, NULL);
  const struct itimerval timer = {{0, interval_microseconds}, {0, interval_microseconds}};
  setitimer(ITIMER_PROF, &timer, NULL);
}
