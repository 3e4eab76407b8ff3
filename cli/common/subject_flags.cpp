#include "cli/common/subject_flags.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/process/workers.hpp"
#include "base/text/numbers.hpp"
#include "cli/common/resolver_flags.hpp"

namespace lbrsim::cli {

void SubjectFlags::declare(Arguments& arguments) {
  arguments.text("--resolver", "CMD", resolver_,
                 "Your tool, as a shell command. It gets a folder with perf.data and the binaries, "
                 "in place of {} or as its last word, and prints the stacks");
  stitcher_.declare(arguments);
  declare_min_confidence(arguments, min_confidence_);
  arguments.option(
      "--timeout", "TIME",
      fmt::format("After this long the resolver counts as hung (default: {}s)", timeout_seconds_),
      [this](const std::string& text) {
        timeout_seconds_ = duration_in(text, std::chrono::days(365)).count();
      });
  arguments.count("-j,--jobs", jobs_, 1, 1000, "Runs at a time (default: one for each core)");
}

validators::Subject SubjectFlags::subject() const {
  if (stitcher_.is_given() && !resolver_.empty())
    throw InputError("give either --stitch or --resolver, not both");
  if (!resolver_.empty()) {
    check_min_confidence(min_confidence_, {});
    return {"", resolver_, timeout_seconds_};
  }
  if (stitcher_.name().empty())
    throw InputError("say what to test: --resolver CMD for your own tool, or --stitch NAME");
  check_min_confidence(min_confidence_, {stitcher_.name()});
  return {stitcher_.name(), "", timeout_seconds_, min_confidence_};
}

unsigned SubjectFlags::threads() const {
  return static_cast<unsigned>(jobs_.value_or(available_cores()));
}

}  // namespace lbrsim::cli
