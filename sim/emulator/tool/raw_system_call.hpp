#pragma once

#include <array>

namespace lbrsim::sim::tool {

/// Returns an error negated, and leaves `errno` alone, which all threads share.
inline long raw_system_call(long number, const std::array<long, 6>& arguments = {}) {
  asm volatile("mov %4, %%r10; mov %5, %%r8; mov %6, %%r9; syscall"
               : "+a"(number)
               : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(arguments[3]),
                 "r"(arguments[4]), "r"(arguments[5])
               : "rcx", "r8", "r9", "r10", "r11", "memory");
  return number;
}

}  // namespace lbrsim::sim::tool
