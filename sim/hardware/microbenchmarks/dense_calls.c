// A ladder that is nothing but calls and returns, for precise samples. Those have no truth, so here
// an address alone tells the stack: code in rungN is N calls above rung0, and its stack pointer is
// N words below a multiple of 256.

#include "sim/hardware/microbenchmarks/driver.h"

// Each rung is 128 copies of 6 bytes, so no skid is long enough to come back to the same address.
#define EACH_COPY(code) ".set .Lcopy, 0; .rept 128;" code "; .set .Lcopy, .Lcopy + 6; .endr;"
#define RUNG(name, next) ASSEMBLY_FUNCTION(name, EACH_COPY("call " #next " + .Lcopy; ret"))

void rung0(unsigned long climbs);
// clang-format off
ASSEMBLY_FUNCTION(rung0,
                  "push %rbp; .cfi_adjust_cfa_offset 8; .cfi_offset %rbp, -16;"
                  "mov %rsp, %rbp; .cfi_def_cfa_register %rbp; and $-256, %rsp;"
                  "1:" EACH_COPY("call rung1 + .Lcopy") "dec %rdi; jnz 1b;"
                  "leave; .cfi_def_cfa %rsp, 8; ret");
// clang-format on
RUNG(rung1, rung2);
RUNG(rung2, rung3);
RUNG(rung3, rung4);
RUNG(rung4, rung5);
RUNG(rung5, rung6);
RUNG(rung6, rung7);
ASSEMBLY_FUNCTION(rung7, EACH_COPY("ret; .skip 5, 0xcc"));

void run(void) { rung0(spin_turns / 6 + 1); }
