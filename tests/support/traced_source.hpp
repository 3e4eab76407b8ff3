#pragma once

#include "tests/support/harness.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::test {

/// A fixture that compiles a program, and scores stitchers on its case, `folder`/case.
struct TracedSource : Scratch {
  static constexpr int usual_period = 20'000;

  /// In percent.
  struct Shares {
    double whole = 0;
    double wrong = 0;
    double recall = 0;
  };

  /// The source has KEEP for a function that is not inlined, and `dive`, which overwrites the ring.
  void compile(const std::string& source, const std::string& flags = "") const {
    write("program.cpp", R"(
      #define KEEP __attribute__((noinline))
      volatile long total;
      KEEP void work(int steps) { while (steps-- > 0) total = total + 1; }
      KEEP void dive(int levels) { if (levels > 0) dive(levels - 1); else work(300); total = 0; }
    )" + source);
    output_in_folder(R"("$1" -O1 -pthread $2 program.cpp -o program)", {compiler_path(), flags});
  }

  /// The environment is empty: the loader's work grows with it, and that would move every sample.
  void trace_with(const std::string& recording, int period = usual_period) const {
    output_in_folder(
        R"(env -i "$LBRSIM" trace -o case --cpu arch-lbr --period $2 $1 --stitch none -- ./program)",
        {recording, std::to_string(period)});
  }

  Shares shares_with(const replay::ResolverOptions& options) const {
    const validators::Tally tally =
        validators::score_stitcher(validators::Case(folder / "case"), options).tally;
    return {percent(tally.whole, tally.samples()), percent(tally.wrong, tally.samples()),
            100 * tally.function_recall()};
  }
};

}  // namespace lbrsim::test
