#pragma once

#include <string>

#include "cli/common/arguments.hpp"
#include "validators/gate/test_run.hpp"

namespace lbrsim::cli {

/// What `test` and `merge` share: where a test's results go.
struct TestOutput {
  /// The command declares these three, since `merge` has them for sweeps too.
  std::string folder;
  std::string html;
  bool json = false;
  std::string junit;
  std::string save;

  /// --junit and --save.
  void declare_own_flags(Arguments& arguments);
  /// Checks every destination, so that a slip does not waste a long run.
  void prepare();
  ExitCode finish(const validators::TestRun& run) const;

 private:
  /// What the file to be saved holds already, of which a partial run keeps the rest.
  validators::Baseline earlier_;
};

}  // namespace lbrsim::cli
