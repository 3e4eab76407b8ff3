#include "sim/emulator/tool/exec.hpp"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <utility>

#include "sim/emulator/launch.hpp"
#include "sim/emulator/tool/process.hpp"

namespace lbrsim::sim::tool {
namespace {

std::array<std::optional<std::uint64_t>, RLIMIT_NLIMITS> pretended_limits;

/// Absent if any of it is not there.
std::optional<Words> read_words(Address list) {
  Words words;
  for (; raw(list) != 0; list = list + sizeof(Address)) {
    if (readable_bytes(list, sizeof(Address)).size() < sizeof(Address)) return std::nullopt;
    if (raw(read_word(list)) == 0) break;
    auto word = read_text(read_word(list));
    if (!word) return std::nullopt;
    words.push_back(std::move(*word));
  }
  return words;
}

/// Valgrind accepts only the program's own memory in a system call.
Address write_words(const Words& words) {
  const auto allocate = [](std::size_t size) { return VG_(cli_malloc)(2 * sizeof(Address), size); };
  auto* list = static_cast<char**>(allocate((words.size() + 1) * sizeof(char*)));
  char** next = list;
  for (const std::string& word : words) {
    *next = static_cast<char*>(allocate(word.size() + 1));
    std::copy_n(word.c_str(), word.size() + 1, *next++);
  }
  *next = nullptr;
  return address_of(static_cast<const void*>(list));
}

rlimit real_limit(int resource) {
  rlimit limit{};
  ::syscall(SYS_getrlimit, resource, &limit);
  return limit;
}

void apply_pretended_limits() {
  if (!pretended_limits[RLIMIT_NOFILE])
    pretended_limits[RLIMIT_NOFILE] = process->handover.descriptor_limit;
  for (const int resource : {RLIMIT_NOFILE, RLIMIT_STACK, RLIMIT_DATA}) {
    rlimit limit = real_limit(resource);
    limit.rlim_cur = pretended_limits[static_cast<std::size_t>(resource)].value_or(limit.rlim_cur);
    ::syscall(SYS_setrlimit, resource, &limit);
  }
}

bool is_too_long(const Words& arguments, const Words& environment) {
  // The kernel's limits.
  constexpr std::uint64_t longest_word_bytes = 128U << 10U;
  constexpr std::uint64_t most_bytes = 6U << 20U;
  const std::uint64_t stack_bytes =
      pretended_limits[RLIMIT_STACK].value_or(real_limit(RLIMIT_STACK).rlim_cur);
  std::uint64_t bytes = 0;
  for (const Words* words : {&arguments, &environment}) {
    for (const std::string& word : *words) {
      if (word.size() >= longest_word_bytes) return true;
      bytes += word.size() + 1 + sizeof(char*);
    }
  }
  return bytes + PATH_MAX > std::clamp(stack_bytes / 4, longest_word_bytes, most_bytes);
}

std::string descriptor_path(long descriptor) {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

/// A name for the file that will still hold after the exec. Links in /proc do not.
std::string lasting_path(const std::string& path) {
  if (!path.starts_with("/proc/") && !path.starts_with("/dev/fd/")) return path;
  const std::string resolved = resolved_path(path);
  return resolved == process->tool_path ? process->program_path : resolved;
}

std::string obstacle_to_following(const Launch& launch) {
  if (launch.executable.empty() || ::syscall(SYS_access, launch.executable.c_str(), F_OK) != 0)
    return "is a file without a name";
  const std::string pipe = shared_descriptor_path(process->handover, process->handover.messages);
  if (::syscall(SYS_access, pipe.c_str(), W_OK) != 0 ||
      ::syscall(SYS_access, process->tool_path.c_str(), X_OK) != 0)
    return "runs as another user, or under another root";
  return "";
}

/// To the kernel /proc/self/exe is the tool, and Valgrind's execveat looks for a descriptor's file
/// under its name, which it may not have.
ExecPlan plan_native_run(const std::string& path, Address arguments) {
  const bool names_tool = path.starts_with("/proc/") && resolved_path(path) == process->tool_path;
  return {.path = read_word(write_words({names_tool ? process->program_path : path})),
          .arguments = arguments};
}

void warn(const std::string& text) {
  process->sender.send(MessageKind::warning, running_thread->id(), payload_of_text(text));
}

}  // namespace

std::string resolved_path(const std::string& path) {
  const long file = ::syscall(SYS_open, path.c_str(), O_PATH | O_CLOEXEC);
  std::string resolved(PATH_MAX, '\0');
  const long size =
      ::syscall(SYS_readlink, descriptor_path(file).c_str(), resolved.data(), resolved.size());
  ::syscall(SYS_close, file);
  resolved.resize(static_cast<std::size_t>(std::max(size, 0L)));
  return resolved;
}

ExecPlan plan_exec(const ExecRequest& request) {
  auto path = read_text(request.path);
  auto arguments = read_words(request.arguments);
  const auto environment = read_words(request.environment);
  if (!path || !arguments || !environment) return {EFAULT};
  if (request.folder != AT_FDCWD && !path->starts_with('/'))
    *path = descriptor_path(request.folder) + (path->empty() ? "" : "/" + *path);

  Launch launch = prepare_launch(*path, *arguments);
  if (launch.error == ENOEXEC && launch.obstacle.find("x86-64") != std::string::npos)
    warn("not started: " + launch.executable + " " + launch.obstacle);
  if (launch.error != 0) return {launch.error};
  const std::string named = std::exchange(launch.executable, lasting_path(launch.executable));
  Handover handover = process->handover;
  handover.ring = running_thread->ring();
  if (is_too_long(tool_arguments(process->tool_path, launch, handover), *environment))
    return {E2BIG};

  if (launch.obstacle.empty()) launch.obstacle = obstacle_to_following(launch);
  apply_pretended_limits();
  if (!process->sender.has_reader()) return plan_native_run(*path, request.arguments);
  if (!launch.obstacle.empty()) {
    warn("not followed, and run natively: " + named + " " + launch.obstacle);
    return plan_native_run(*path, request.arguments);
  }
  const Address words = write_words(tool_arguments(process->tool_path, launch, handover));
  return {.path = read_word(words), .arguments = words};
}

void note_limit(int resource, Address limit) {
  if (raw(limit) != 0 && resource >= 0 && resource < RLIMIT_NLIMITS)
    pretended_limits[static_cast<std::size_t>(resource)] = raw(read_word(limit));
}

}  // namespace lbrsim::sim::tool
