#include "tests/support/traced.hpp"

#include "base/files/installation.hpp"
#include "replay/capture/replay.hpp"
#include "validators/score/case.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::test {
namespace {

std::string path_through(const replay::CallStack& truth, replay::Locations& locations) {
  Words names;
  for (const replay::Frame& call : truth.calls()) {
    const std::string file = locations.module_path(call.location);
    if (file.ends_with("_tricks")) names.push_back(locations.function_at(call.location).name);
    if (file.ends_with(".map")) names.emplace_back("(generated)");
  }
  std::string path;
  for (auto name = names.begin(); name != names.end();) {
    const auto next =
        std::find_if(name, names.end(), [&](const auto& other) { return other != *name; });
    path += (path.empty() ? "" : " ") + *name;
    if (next - name > 1) path += "*" + std::to_string(next - name);
    name = next;
  }
  return path;
}

}  // namespace

Outcome TraceFixture::trace(Words flags, const Words& command) const {
  flags.insert(flags.begin(), {"trace", "-o", folder / "case", "--stitch", "none"});
  flags.emplace_back("--");
  flags.insert(flags.end(), command.begin(), command.end());
  return lbrsim(flags);
}

Paths TraceFixture::paths_to(const std::string& leaf) const {
  const validators::Case scored(folder / "case");
  replay::Replay replay(scored.capture, {});
  validators::TrueStacks truths(scored.truth, replay.resolver());
  Paths paths;
  while (const auto* sample = replay.next()) {
    if (!replay.locations().function_at(sample->leaf.location).name.starts_with(leaf)) continue;
    const replay::CallStack* truth = truths.of(*sample);
    paths.insert(truth == nullptr ? "unscored" : path_through(*truth, replay.locations()));
  }
  return paths;
}

Paths TraceFixture::paths_in(const std::string& program, const std::string& trick,
                             const std::string& leaf) const {
  const Outcome outcome = trace({"--period", "5000"}, {companion_path(program), trick});
  output_of(outcome);
  BOOST_TEST(!contains(outcome.err, "was ended by"), outcome.err);
  return paths_to(leaf);
}

}  // namespace lbrsim::test
