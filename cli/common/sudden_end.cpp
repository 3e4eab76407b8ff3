#include "cli/common/sudden_end.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <climits>
#include <csignal>
#include <memory>
#include <new>
#include <span>
#include <string_view>

#include "base/files/descriptor.hpp"
#include "base/files/leftovers.hpp"
#include "cli/common/usage.hpp"

// All of this runs in a signal handler or without memory, so it allocates nothing.

namespace lbrsim::cli {
namespace {

constexpr std::array harmless_signals{SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN,
                                      SIGTTOU, SIGURG,  SIGWINCH};

std::atomic<void (*)()> last_duty = nullptr;
/// The handler must also run when the stack has overflowed.
std::array<char, 1U << 17U> handler_stack;

void tidy_up() {
  // A second thread that comes here must not end the process before the first has finished.
  static std::atomic<pid_t> tidying_thread = 0;
  if (pid_t first = 0; !tidying_thread.compare_exchange_strong(first, ::gettid())) {
    while (first != ::gettid()) ::pause();
  }
  if (const auto duty = last_duty.exchange(nullptr)) duty();
  remove_leftovers();
}

[[noreturn]] void end_with(std::initializer_list<std::string_view> message) {
  tidy_up();
  for (const std::string_view part : message) {
    if (::write(STDERR_FILENO, part.data(), part.size()) < 0) break;
  }
  ::_exit(static_cast<int>(ExitCode::bad_input));
}

/// Unwinding is no way out: Abseil's tables are left broken when they fail to grow.
[[noreturn]] void end_for_lack_of_memory() { end_with({"lbrsim: out of memory\n"}); }

bool is_memory_used_up() {
  constexpr std::size_t little = 1U << 20U;
  return ::mmap(nullptr, little, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
         MAP_FAILED;
}

/// The file in a line of /proc/self/maps, if the line holds `address`.
std::string_view file_in_mapping(std::string_view line, std::uintptr_t address) {
  const char* last = std::to_address(line.end());
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  const char* dash = std::from_chars(std::to_address(line.begin()), last, start, 16).ptr;
  if (dash != last) std::from_chars(dash + 1, last, end, 16);
  if (address < start || address >= end) return {};
  return line.substr(std::min(line.find('/'), line.size()));
}

/// Empty if there is none; otherwise a part of `line`.
std::string_view file_mapped_at(const void* address, std::span<char> line) {
  const Descriptor maps(::open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
  std::size_t length = 0;
  for (char letter = 0; ::read(maps.number(), &letter, 1) == 1;) {
    if (letter == '\n') {
      const std::string_view file = file_in_mapping({line.data(), std::exchange(length, 0)},
                                                    reinterpret_cast<std::uintptr_t>(address));
      if (!file.empty()) return file;
    } else if (length < line.size()) {
      line[length++] = static_cast<unsigned char>(letter) < ' ' ? '?' : letter;
    }
  }
  return {};
}

void end_by_signal(int number, siginfo_t* info, void* /*context*/) {
  if (number == SIGBUS && info->si_code == BUS_ADRERR) {
    std::array<char, PATH_MAX> line{};
    if (const std::string_view file = file_mapped_at(info->si_addr, line); !file.empty()) {
      end_with(
          {"lbrsim: ", file, ": was cut short or became unreadable while it was being read\n"});
    }
  }
  // A stack that cannot grow, or a C library that gets no memory, ends in one of these.
  if ((number == SIGSEGV || number == SIGABRT) && is_memory_used_up()) end_for_lack_of_memory();
  tidy_up();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void prepare_for_sudden_end() {
  std::set_new_handler(end_for_lack_of_memory);
  const stack_t stack{.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  ::sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_sigaction = end_by_signal;
  action.sa_flags = SA_ONSTACK | SA_SIGINFO;
  ::sigfillset(&action.sa_mask);
  for (int number = 1; number <= SIGRTMAX; ++number) {
    struct sigaction before{};
    if (std::ranges::count(harmless_signals, number) != 0) continue;
    if (::sigaction(number, nullptr, &before) != 0 || before.sa_handler == SIG_IGN) continue;
    // A sanitizer keeps its handlers, but for the one fault that is no bug.
    if (before.sa_handler == SIG_DFL || number == SIGBUS) ::sigaction(number, &action, nullptr);
  }
}

void set_last_duty(void (*duty)()) { last_duty = duty; }

}  // namespace lbrsim::cli
