// The little of the C and C++ libraries that the tool uses, and what it overrides in Valgrind's
// core. No constructor of a global runs here, and nothing is thrown.

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <new>
#include <string>
#include <string_view>

#include "sim/emulator/tool/raw_system_call.hpp"
#include "sim/emulator/tool/valgrind.hpp"

// The names are not ours to choose.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-*, misc-use-internal-linkage)

// libstdc++'s own copy would bring the rest of it along.
template class std::basic_string<char>;

void* operator new(std::size_t size) { return VG_(malloc)("lbrsim", size); }
void operator delete(void* block) noexcept { VG_(free)(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { VG_(free)(block); }

namespace std {

void __throw_bad_alloc() { VG_(tool_panic)("out of memory"); }
void __throw_bad_array_new_length() { VG_(tool_panic)("out of memory"); }
void __throw_length_error(const char* cause) { VG_(tool_panic)(cause); }
void __throw_logic_error(const char* cause) { VG_(tool_panic)(cause); }
void __throw_out_of_range_fmt(const char* cause, ...) { VG_(tool_panic)(cause); }

}  // namespace std

extern "C" {

int VG_(memcmp)(const void* one, const void* other, SizeT size);
SizeT VG_(strlen)(const HChar* text);

int memcmp(const void* one, const void* other, std::size_t size) noexcept {
  return VG_(memcmp)(one, other, size);
}

std::size_t strlen(const char* text) noexcept { return VG_(strlen)(text); }

// <cstring> declares two overloads of this name.
const void* find_byte(const void* bytes, int wanted, std::size_t size) asm("memchr");
const void* find_byte(const void* bytes, int wanted, std::size_t size) {
  for (const char* byte = static_cast<const char*>(bytes); size-- > 0; ++byte) {
    if (*byte == static_cast<char>(wanted)) return byte;
  }
  return nullptr;
}

// Only one thread runs at a time.
int* __errno_location() noexcept {
  static int error = 0;
  return &error;
}

long syscall(long number, ...) noexcept {
  std::array<long, 6> arguments{};
  va_list list;
  va_start(list, number);
  for (long& argument : arguments) argument = va_arg(list, long);
  va_end(list);
  number = lbrsim::sim::tool::raw_system_call(number, arguments);
  constexpr long last_error = -4095;
  if (number >= 0 || number < last_error) return number;
  errno = static_cast<int>(-number);
  return -1;
}

// The environment is the program's, and must not steer Valgrind. The core only insists on having
// been started by a launcher, which it would need to follow an exec by itself.
const char* __wrap_vgPlain_getenv(const char* name) {
  return std::string_view(name) == "VALGRIND_LAUNCHER" ? "/proc/self/exe" : nullptr;
}

// The core needs a scratch file to start, wherever the program's TMPDIR points.
const char* __real_vgPlain_tmpdir();
const char* __wrap_vgPlain_tmpdir() {
  const char* folder = __real_vgPlain_tmpdir();
  return syscall(SYS_access, folder, W_OK | X_OK) == 0 ? folder : "/tmp";
}

// The core would read each binary's debug information: slowly, and fatally where it is newer than
// Valgrind. The tool uses none.
ULong __wrap_vgPlain_di_notify_mmap() { return 0; }

// The translator would check the types in each block's intermediate code, several times over.
void __wrap_sanityCheckIRSB() {}
}

// NOLINTEND(bugprone-reserved-identifier, readability-*, misc-use-internal-linkage)
