#include <fmt/compile.h>

#include <algorithm>
#include <array>

#include "replay/export/exports.hpp"

namespace lbrsim::replay {
namespace {

/// The format has no escapes, so a name's own semicolons become colons, as in FlameGraph's tools.
std::string folded_text(const Label& label) {
  std::string text = label.text();
  std::ranges::replace(text, ';', ':');
  if (label.kind == Label::Kind::task) std::ranges::replace(text, ' ', '_');
  if (label.module != nullptr && label.module->is_kernel()) text += "_[k]";
  return text;
}

}  // namespace

void write_folded(const CallTree& tree, bool counts_samples, OutputFile& output) {
  std::vector<std::string> texts;
  texts.reserve(tree.labels().size());
  for (const Label& label : tree.labels()) texts.push_back(folded_text(label) + ";");
  const StackTree<LabelId>& stacks = tree.stacks();
  // Neighbouring lines share most of their text, so it is kept from one to the next.
  std::string line;
  const auto enter = [&](StackId stack) {
    line += texts[index(stacks.top(stack))];
    const Weight weight = tree.self_weight(stack);
    if (weight.samples == 0) return;
    output.write(std::string_view(line).substr(0, line.size() - 1));
    std::array<char, 24> ending{};
    const char* end = fmt::format_to(ending.data(), FMT_COMPILE(" {}\n"),
                                     counts_samples ? weight.samples : weight.period);
    output.write(std::string_view(ending.data(), end));
  };
  stacks.walk(enter, [&](StackId stack) {
    line.resize(line.size() - texts[index(stacks.top(stack))].size());
  });
}

}  // namespace lbrsim::replay
