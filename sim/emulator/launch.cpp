#include "sim/emulator/launch.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <utility>

namespace lbrsim::sim {
namespace {

// The kernel's limits.
constexpr int max_script_depth = 5;
constexpr std::size_t first_line_bytes = 256;

constexpr std::string_view handover_option = "--handover=";
using HandoverBytes = std::array<std::uint8_t, sizeof(Handover)>;

struct Obstacle {
  std::string cause;
  int error = 0;
};

/// As much of it as the file has.
std::string read_part(const std::string& path, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  const long file = ::syscall(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC);
  const long count = ::syscall(SYS_pread64, file, bytes.data(), size, offset);
  ::syscall(SYS_close, file);
  bytes.resize(static_cast<std::size_t>(std::max(count, 0L)));
  return bytes;
}

template <typename Record>
std::optional<Record> read_record(const std::string& path, std::uint64_t offset) {
  const std::string bytes = read_part(path, offset, sizeof(Record));
  if (bytes.size() < sizeof(Record)) return std::nullopt;
  Record record;
  std::memcpy(&record, bytes.data(), sizeof(record));
  return record;
}

std::optional<Obstacle> obstacle_to_opening(const std::string& path, struct stat& status) {
  if (::syscall(SYS_newfstatat, AT_FDCWD, path.c_str(), &status, 0) != 0)
    return Obstacle{errno == ENOENT ? "does not exist" : "cannot be reached", errno};
  if (!S_ISREG(status.st_mode) || ::syscall(SYS_faccessat, AT_FDCWD, path.c_str(), X_OK) != 0)
    return Obstacle{"is not executable", EACCES};
  if (::syscall(SYS_faccessat, AT_FDCWD, path.c_str(), R_OK) != 0)
    return Obstacle{"may be run but not read"};
  return std::nullopt;
}

template <typename Header, typename Segment>
std::optional<Obstacle> obstacle_to_loading(const std::string& path) {
  Obstacle damaged{"is not a whole ELF program", ENOEXEC};
  const auto header = read_record<Header>(path, 0);
  if (!header || (header->e_type != ET_EXEC && header->e_type != ET_DYN) ||
      header->e_phentsize != sizeof(Segment) || header->e_phnum == 0)
    return damaged;
  for (unsigned number = 0; number < header->e_phnum; ++number) {
    const auto segment = read_record<Segment>(path, header->e_phoff + number * sizeof(Segment));
    if (!segment) return damaged;
    if (segment->p_type != PT_INTERP) continue;
    std::string loader = read_part(path, segment->p_offset, PATH_MAX);
    loader.resize(std::min(loader.size(), loader.find('\0')));
    struct stat status{};
    if (const auto obstacle = obstacle_to_opening(loader, status))
      return Obstacle{"needs the loader " + loader + ", which " + obstacle->cause, obstacle->error};
  }
  return std::nullopt;
}

std::optional<Obstacle> obstacle_in_executable(const std::string& path, const struct stat& status) {
  const auto header = read_record<Elf32_Ehdr>(path, 0);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
    return Obstacle{"is neither an ELF program nor a script with a #! line", ENOEXEC};
  constexpr const char* foreign = "is not an x86-64 program";
  if (header->e_machine == EM_386)
    return obstacle_to_loading<Elf32_Ehdr, Elf32_Phdr>(path).value_or(Obstacle{foreign});
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != EM_X86_64)
    return Obstacle{foreign, ENOEXEC};
  if (auto obstacle = obstacle_to_loading<Elf64_Ehdr, Elf64_Phdr>(path)) return obstacle;
  if (((status.st_mode & S_ISUID) != 0 && status.st_uid != ::syscall(SYS_geteuid)) ||
      ((status.st_mode & S_ISGID) != 0 && status.st_gid != ::syscall(SYS_getegid)))
    return Obstacle{"is set-user-ID or set-group-ID, which an emulator cannot honour"};
  if (::syscall(SYS_getxattr, path.c_str(), "security.capability", nullptr, 0) > 0)
    return Obstacle{"has file capabilities, which an emulator cannot honour"};
  return std::nullopt;
}

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::optional<Obstacle> follow_scripts(Launch& launch) {
  for (int depth = 0; depth <= max_script_depth; ++depth) {
    struct stat status{};
    if (auto obstacle = obstacle_to_opening(launch.executable, status)) return obstacle;
    const std::string start = read_part(launch.executable, 0, first_line_bytes);
    if (!start.starts_with("#!")) return obstacle_in_executable(launch.executable, status);
    // All that follows the interpreter is one argument.
    const std::string_view line = without_blanks(
        std::string_view(start).substr(2, start.find_first_of(std::string_view("\n\0", 2)) - 2));
    const std::string interpreter(line.substr(0, line.find_first_of(" \t")));
    if (interpreter.empty()) return Obstacle{"has a #! line without a program", ENOEXEC};
    const std::string_view option = without_blanks(line.substr(interpreter.size()));
    launch.arguments[0] = std::exchange(launch.executable, interpreter);
    if (!option.empty()) launch.arguments.emplace(launch.arguments.begin(), option);
    launch.arguments.insert(launch.arguments.begin(), interpreter);
  }
  return Obstacle{"is reached through too many #! lines", ELOOP};
}

std::uint64_t soft_limit(int resource) {
  rlimit limit{};
  ::syscall(SYS_prlimit64, 0, resource, nullptr, &limit);
  return limit.rlim_cur;
}

}  // namespace

Launch prepare_launch(const std::string& path, Words arguments) {
  if (arguments.empty()) arguments.emplace_back();
  Launch launch{path, std::move(arguments)};
  path.copy(launch.name.data(), launch.name.size() - 1, path.rfind('/') + 1);
  if (const auto obstacle = follow_scripts(launch)) {
    launch.obstacle = obstacle->cause;
    launch.error = obstacle->error;
  }
  return launch;
}

std::string shared_descriptor_path(const Handover& handover, int descriptor) {
  return "/proc/" + std::to_string(handover.reader) + "/fd/" + std::to_string(descriptor);
}

Words tool_arguments(const std::string& tool, const Launch& launch, Handover handover) {
  handover.name = launch.name;
  handover.descriptor_limit = soft_limit(RLIMIT_NOFILE);
  std::string option(handover_option);
  HandoverBytes bytes{};
  std::memcpy(bytes.data(), &handover, sizeof(handover));
  constexpr std::string_view digits = "0123456789abcdef";
  for (const std::uint8_t byte : bytes) option += {digits[byte / 16], digits[byte % 16]};
  while (option.ends_with("00")) option.resize(option.size() - 2);
  // Valgrind sets the main thread's whole stack aside at the start.
  const std::uint64_t stack_bytes =
      std::clamp<std::uint64_t>(soft_limit(RLIMIT_STACK), 1U << 20U, 1U << 31U);
  Words words{tool, "--tool=lbrsim", "--quiet", "--command-line-only=yes", "--vgdb=no",
              "--sigill-diagnostics=no", "--max-threads=" + std::to_string(most_threads),
              // Valgrind fills each thread's own stack when it starts. The default is a megabyte.
              "--valgrind-stacksize=262144", "--main-stacksize=" + std::to_string(stack_bytes),
              // Go and the JVM spin while they wait for another thread. This counts only with a
              // Valgrind whose lock the tool fails to replace.
              "--fair-sched=yes",
              // The tool's blocks must be the program's, and show every change of a register.
              "--vex-guest-chase=no", "--vex-iropt-unroll-thresh=0", "--vex-guest-max-insns=50",
              "--px-default=allregs-at-each-insn", option, "--",
              launch.executable.find('/') == std::string::npos ? "./" + launch.executable
                                                               : launch.executable};
  words.insert(words.end(), launch.arguments.begin(), launch.arguments.end());
  return words;
}

std::optional<Handover> handover_from(std::string_view argument) {
  if (!argument.starts_with(handover_option)) return std::nullopt;
  std::string digits(argument.substr(handover_option.size()));
  HandoverBytes bytes{};
  digits.resize(2 * bytes.size(), '0');
  for (std::size_t position = 0; position < bytes.size(); ++position)
    std::from_chars(&digits[2 * position], &digits[2 * position + 2], bytes[position], 16);
  return std::bit_cast<Handover>(bytes);
}

}  // namespace lbrsim::sim
