#pragma once

#include <boost/test/unit_test.hpp>
#include <functional>
#include <string>
#include <vector>

#include "base/files/folder.hpp"
#include "tests/support/skips.hpp"

namespace lbrsim::test {

using Words = std::vector<std::string>;

struct Outcome {
  int exit_code = 0;
  std::string out;
  std::string err;
};

Outcome execute(const Words& command);
/// Runs a line of bash, in which $LBRSIM is the program and $1... are `arguments`.
Outcome shell(const std::string& line, const Words& arguments = {});
Outcome lbrsim(Words arguments);
/// The output of a command that must succeed.
std::string output_of(const Outcome& outcome);

bool is_installed(const std::string& program);
/// For the end of a shell command: a pipe that hides how the installed perf differs from 6.1.
std::string made_comparable();
bool can_record(bool with_lbr = false);
bool has_captures();
std::string capture_path(const std::string& name);
std::string source_path(const std::string& name);
std::string scenario_path(const std::string& name);
std::string compiler_path();

std::string read_file(const std::string& path);
Words lines_of(const std::string& text);
/// These take POSIX's extended expressions, in which ^ and $ are the ends of a line.
bool has_match(const std::string& text, const std::string& pattern);
/// The first group of the first match, without its commas; -1 if there is no match.
double number_in(const std::string& text, const std::string& pattern);
/// The message of the InputError that `action` throws; "no error" if it throws none.
std::string error_from(const std::function<void()>& action);
/// On failure, shows both texts.
boost::test_tools::assertion_result contains(const std::string& text, const std::string& part);

/// A fixture: a folder that is gone after the test.
struct Scratch {
  TemporaryFolder folder;

  /// Returns the file's path.
  std::string write(const std::string& name, std::string_view content) const;
  /// Runs bash in the folder, with umask 022 and `lbrsim` as a command, until a command fails.
  Outcome in_folder(const std::string& lines, const Words& arguments = {}) const;
  std::string output_in_folder(const std::string& lines, const Words& arguments = {}) const {
    return output_of(in_folder(lines, arguments));
  }
  /// Simulates a scenario, given by its text or by its name in scenarios/. Returns the case folder.
  std::string simulate(const std::string& scenario, const std::string& name = "case") const;
};

}  // namespace lbrsim::test
