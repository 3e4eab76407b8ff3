#pragma once

#include <string_view>

/// Ends a test that cannot run here. It counts as skipped only if nothing in it has failed, and in
/// CI only if expected_skips.txt has the reason.
#define SKIP_UNLESS(condition, reason) \
  if (!(condition)) {                  \
    ::lbrsim::test::note_skip(reason); \
    return;                            \
  }

#define SKIP_WITHOUT(program) SKIP_UNLESS(is_installed(program), program " is not installed")
#define SKIP_WITHOUT_PERF() SKIP_WITHOUT("perf")
/// As a test's first line, it also keeps CTest from running two that record at a time.
#define SKIP_WITHOUT_PERF_EVENTS() SKIP_UNLESS(can_record(), "perf events are not allowed")
#define SKIP_WITHOUT_CAPTURES() \
  SKIP_UNLESS(has_captures(), "the public captures are absent; see docs/testing.md")

namespace lbrsim::test {

/// The exit code of a skipped test, here and in skips.sh. It is not the usual 77, with which lbrsim
/// itself fails when it lacks something.
inline constexpr int skip_exit_code = 113;

void note_skip(std::string_view reason);

}  // namespace lbrsim::test
