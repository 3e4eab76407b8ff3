// count_stacks CAPTURE FOLDED: counts the samples, and exports them.

#include <algorithm>
#include <cstdio>
#include <lbrsim/stitcher.hpp>

#include "perfdata/io/errors.hpp"
#include "perfdata/io/text.hpp"
#include "replay/capture/replay.hpp"
#include "replay/export/exports.hpp"

using namespace lbrsim;

int main(int /*count*/, char** words) try {
  SampleStitcher().exit_process(1);
  const replay::ResolverOptions options{.stitcher = std::string(replay::stitcher_names()[1])};
  replay::Replay capture(perfdata::Source(words[1]), options);
  replay::Profiles profiles(false);
  // No line above names its header.
  binary::StackTree<Address> tree;
  unsigned samples = 0;
  unsigned deepest = 0;
  while (const replay::ResolvedSample* sample = capture.next()) {
    StackId stack = empty_stack;
    for (const replay::Frame& call : sample->stack.calls()) stack = tree.push(stack, call.address);
    deepest = std::max(deepest, tree.depth(stack));
    profiles.add(*sample);
    ++samples;
  }
  OutputFile output(words[2]);
  replay::write_folded({profiles.events.at(0), profiles.tasks, capture.locations(), {}}, true,
                       output);
  output.commit();
  std::printf("%s, %u deep\n", counted(samples, "sample").c_str(), deepest);
} catch (const InputError& error) {
  std::puts(error.what());
  return 2;
}
