#pragma once

// Each microbenchmark brings the LBR into a known state and then spins, so that samples show that
// state. validators/hardware/rules.cpp finds the samples by the names of the functions.

#ifdef __cplusplus
extern "C" {
#endif

/// The benchmark. It should spin about `spins_per_run` times in all.
void run(void);
enum { spins_per_run = 200 };  // NOLINT(performance-enum-size)

/// Where the ring is expected to be undisturbed, and where it shows the effect under test.
void spin(void);
void spin_after(void);

/// Calls `action` from `levels` nested calls.
void descend(int levels, void (*action)(void));  // NOLINT(modernize-redundant-void-arg)

/// The length of a spin, in turns of its loop.
extern unsigned long spin_turns;

#ifdef __cplusplus
}
#endif

/// A spin in place: it takes time, and makes no call.
#define BUSY_LOOP(turns)                                         \
  do {                                                           \
    unsigned long left = (turns);                                \
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc"); \
  } while (0)

/// Defines a function in assembly, with the unwind rules of one that keeps no frame.
#define ASSEMBLY_FUNCTION(name, body)                                                \
  __asm__(".pushsection .text; .globl " #name "; .type " #name ", @function; " #name \
          ":"                                                                        \
          ".cfi_startproc;" body "; .cfi_endproc; .size " #name ", . - " #name "; .popsection")
