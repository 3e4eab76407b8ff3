#include "tests/support/harness.hpp"

#include <regex.h>

#include <array>
#include <filesystem>
#include <optional>
#include <sstream>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "base/process/subprocess.hpp"
#include "base/text/text.hpp"
#include "perfdata/live/event_plan.hpp"
#include "sim/machine/machine.hpp"

namespace lbrsim::test {
namespace {

std::string read_all(InputFile file) {
  std::string text;
  std::vector<std::byte> block(1U << 16U);
  while (const std::size_t count = file.read_some(block))
    text += text_of(Bytes(block).first(count));
  return text;
}

/// The first group. POSIX's expressions, unlike <regex>, cost nothing to compile.
std::optional<std::string> first_group_in(const std::string& text, const std::string& pattern) {
  regex_t compiled{};
  BOOST_REQUIRE(::regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NEWLINE) == 0);
  std::array<regmatch_t, 2> groups{};
  const bool matches = ::regexec(&compiled, text.c_str(), groups.size(), groups.data(), 0) == 0;
  ::regfree(&compiled);
  if (!matches) return std::nullopt;
  if (groups[1].rm_so < 0) return "";
  return std::string(text.begin() + groups[1].rm_so, text.begin() + groups[1].rm_eo);
}

}  // namespace

Outcome execute(const Words& command) {
  Subprocess process(command);
  std::string out = read_all(process.output());
  const int exit_code = process.wait();
  return {exit_code, std::move(out), process.errors()};
}

Outcome shell(const std::string& line, const Words& arguments) {
  Words command{
      "env", std::string("LBRSIM=") + LBRSIM_PROGRAM, "bash", "-o", "pipefail", "-c", line, "bash"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return execute(command);
}

Outcome lbrsim(Words arguments) {
  arguments.insert(arguments.begin(), LBRSIM_PROGRAM);
  return execute(arguments);
}

std::string output_of(const Outcome& outcome) {
  BOOST_REQUIRE_MESSAGE(outcome.exit_code == 0,
                        "exit code " << outcome.exit_code << ": " << outcome.err);
  return outcome.out;
}

bool is_installed(const std::string& program) {
  return shell("command -v \"$1\"", {program}).exit_code == 0;
}

std::string made_comparable() {
  return " | " + shell_word(source_path("tests/support/comparable.sh"));
}

bool can_record(bool with_lbr) {
  using Branches = perfdata::EventRequest::Branches;
  try {
    perfdata::plan_events({.branches = with_lbr ? Branches::call_stack : Branches::none},
                          perfdata::Host::read());
    return true;
  } catch (const UnavailableError&) {
    return false;
  }
}

bool has_captures() { return std::filesystem::is_directory(LBRSIM_CAPTURES); }
std::string capture_path(const std::string& name) { return LBRSIM_CAPTURES "/" + name + ".data"; }
std::string source_path(const std::string& name) { return LBRSIM_SOURCE "/" + name; }
std::string scenario_path(const std::string& name) {
  return source_path("scenarios/" + name + ".yaml");
}
std::string compiler_path() { return LBRSIM_COMPILER; }
std::string read_file(const std::string& path) { return read_all(InputFile(path)); }

bool has_match(const std::string& text, const std::string& pattern) {
  return first_group_in(text, pattern).has_value();
}

double number_in(const std::string& text, const std::string& pattern) {
  std::string digits = first_group_in(text, pattern).value_or("-1");
  std::erase(digits, ',');
  return std::stod(digits);
}

Words lines_of(const std::string& text) {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::string error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

boost::test_tools::assertion_result contains(const std::string& text, const std::string& part) {
  boost::test_tools::assertion_result result(text.find(part) != std::string::npos);
  if (!result) result.message() << "'" << part << "' is not in:\n" << text.substr(0, 4000);
  return result;
}

std::string Scratch::write(const std::string& name, std::string_view content) const {
  const std::filesystem::path path = folder / name;
  make_folders(path.parent_path());
  write_file(path, bytes_of(content));
  return path;
}

Outcome Scratch::in_folder(const std::string& lines, const Words& arguments) const {
  return shell(R"(lbrsim() { "$LBRSIM" "$@"; }; set -e; umask 022; cd )" +
                   shell_word(folder.path()) + "\n" + lines,
               arguments);
}

std::string Scratch::simulate(const std::string& scenario, const std::string& name) const {
  const bool is_text = scenario.find(':') != std::string::npos;
  sim::simulate(is_text ? sim::parse_scenario(scenario, "test.yaml")
                        : sim::load_scenario(scenario_path(scenario)),
                folder / name);
  return folder / name;
}

}  // namespace lbrsim::test
