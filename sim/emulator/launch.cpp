#include "sim/emulator/launch.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <elf.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>

#include "base/text/text.hpp"
#include "perfdata/format/records.hpp"

namespace lbrsim::sim {
namespace {

// The kernel's limits.
constexpr int max_script_depth = 4;
constexpr std::size_t first_line_bytes = 256;

bool is_executable(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         ::access(path.c_str(), X_OK) == 0;
}

std::string first_bytes_of(const std::string& path) {
  std::string start(first_line_bytes, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), first_line_bytes);
  return start;
}

std::string obstacle_in_executable(const std::string& path, const std::string& start) {
  Elf64_Ehdr header;
  std::memcpy(&header, start.data(), sizeof(header));
  if (!start.starts_with(ELFMAG)) return "is neither an ELF program nor a script with a #! line";
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64)
    return "is not an x86-64 program";
  struct stat status{};
  ::stat(path.c_str(), &status);
  const bool changes_identity = ((status.st_mode & S_ISUID) != 0 && status.st_uid != ::geteuid()) ||
                                ((status.st_mode & S_ISGID) != 0 && status.st_gid != ::getegid());
  return changes_identity ? "is set-user-ID or set-group-ID, which an emulator cannot honour" : "";
}

/// QEMU splits its options at commas.
std::string escaped(const std::string& text) { return absl::StrReplaceAll(text, {{",", ",,"}}); }

}  // namespace

std::optional<std::string> find_on_path(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* path = std::getenv("PATH");
  for (const std::string_view folder : split_list(path == nullptr ? "/usr/bin:/bin" : path, ':')) {
    std::string candidate = fmt::format("{}/{}", folder, name);
    if (is_executable(candidate)) return candidate;
  }
  return std::nullopt;
}

Launch prepare_launch(const std::string& path, Words arguments) {
  if (arguments.empty()) arguments.emplace_back();
  Launch launch{path, std::move(arguments),
                path.substr(path.rfind('/') + 1, perfdata::Comm::max_name_bytes)};
  for (int depth = 0; depth <= max_script_depth; ++depth) {
    if (!is_executable(launch.executable)) {
      launch.obstacle =
          ::access(launch.executable.c_str(), F_OK) == 0 ? "is not executable" : "does not exist";
      return launch;
    }
    const std::string start = first_bytes_of(launch.executable);
    if (!start.starts_with("#!")) {
      launch.obstacle = obstacle_in_executable(launch.executable, start);
      return launch;
    }
    // All that follows the interpreter is one argument.
    const std::string_view line =
        trimmed(std::string_view(start)
                    .substr(0, start.find_first_of(std::string_view("\n\0", 2)))
                    .substr(2));
    const std::string interpreter(line.substr(0, line.find_first_of(" \t")));
    const std::string_view option = trimmed(line.substr(interpreter.size()));
    launch.arguments[0] = std::exchange(launch.executable, interpreter);
    if (!option.empty()) launch.arguments.emplace(launch.arguments.begin(), option);
    launch.arguments.insert(launch.arguments.begin(), interpreter);
  }
  launch.obstacle = "is reached through too many #! lines";
  return launch;
}

PluginOptions PluginOptions::parse(const Words& options) {
  PluginOptions result;
  for (const std::string& option : options) {
    const std::string value = option.substr(option.find('=') + 1);
    if (option.starts_with("channel=")) result.channel = value;
    if (option.starts_with("name=")) result.name = absl::HexStringToBytes(value);
    if (option.starts_with("arguments=")) result.argument_count = std::stoull(value);
    if (option.starts_with("ring=") && value.size() == 2 * sizeof(Lbr)) {
      std::memcpy(&result.ring.emplace(Lbr::max_depth, LbrMode::call_stack),
                  absl::HexStringToBytes(value).data(), sizeof(Lbr));
    }
  }
  return result;
}

EmulatorCommand emulator_command(const std::string& qemu, const std::string& plugin,
                                 const std::string& channel, const Launch& launch,
                                 const Words& environment, const std::optional<Lbr>& ring) {
  std::string options =
      fmt::format("file={},channel={},name={},arguments={}", escaped(plugin), channel,
                  absl::BytesToHexString(launch.name), launch.arguments.size());
  if (ring)
    options += ",ring=" + absl::BytesToHexString(std::string(text_of(bytes_of_value(*ring))));
  EmulatorCommand command{{qemu, "-plugin", options, "-0", launch.arguments[0]}};
  for (const std::string& variable : environment) {
    // The dynamic linker's variables are meant for the program, and would act on QEMU too.
    if (variable.starts_with("LD_") && variable.find(',') == std::string::npos) {
      command.arguments.insert(command.arguments.end(), {"-E", variable});
    } else {
      command.environment.push_back(variable);
    }
  }
  command.arguments.insert(command.arguments.end(), {"--", launch.executable});
  command.arguments.insert(command.arguments.end(), launch.arguments.begin() + 1,
                           launch.arguments.end());
  return command;
}

}  // namespace lbrsim::sim
