#include "sim/emulator/tool/first_stack.hpp"

#include <elf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>
#include <string_view>

#include "sim/emulator/tool/valgrind.hpp"

/// The file that Valgrind gives a program that opens /proc/self/cmdline. It is not part of the
/// interface for tools, so a later Valgrind may lack it.
extern "C" [[gnu::weak]] const int VG_(cl_cmdline_fd);

namespace lbrsim::sim::tool {
namespace {

/// Returns null if nothing is left of the variable.
char* without_own_preload(char* variable) {
  constexpr std::string_view name = "LD_PRELOAD=";
  const std::string_view text = variable;
  if (!text.starts_with(name) || text.find("/vgpreload_core-") == std::string_view::npos)
    return variable;
  const std::size_t separator = text.find(':');
  if (separator == std::string_view::npos) return nullptr;
  char* shortened = variable + separator + 1 - name.size();
  name.copy(shortened, name.size());
  return shortened;
}

void rewrite_command_line(char** arguments) {
  if (&VG_(cl_cmdline_fd) == nullptr) return;
  std::size_t size = 0;
  for (; *arguments != nullptr; ++arguments) {
    const std::size_t bytes = std::strlen(*arguments) + 1;
    ::syscall(SYS_pwrite64, VG_(cl_cmdline_fd), *arguments, bytes, size);
    size += bytes;
  }
  ::syscall(SYS_ftruncate, VG_(cl_cmdline_fd), size);
}

}  // namespace

// The count, then argv, envp and the auxiliary vector, each closed by a zero.
void restore_first_stack(Address stack_pointer) {
  --*pointer_to<std::uint64_t>(stack_pointer);
  char** const arguments = pointer_to<char*>(stack_pointer + sizeof(std::uint64_t));
  char** to = arguments;
  char** from = arguments + 1;
  while (*from != nullptr) *to++ = *from++;
  *to++ = *from++;
  for (; *from != nullptr; ++from) {
    if (char* variable = without_own_preload(*from)) *to++ = variable;
  }
  *to++ = *from++;
  const auto* auxiliary = reinterpret_cast<const Elf64_auxv_t*>(from);
  std::size_t count = 0;
  while (auxiliary[count++].a_type != AT_NULL) {
  }
  std::memmove(static_cast<void*>(to), auxiliary, count * sizeof(Elf64_auxv_t));
  rewrite_command_line(arguments);
}

}  // namespace lbrsim::sim::tool
