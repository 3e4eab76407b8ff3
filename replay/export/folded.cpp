#include <algorithm>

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
  std::vector<std::string> texts(tree.labels().size());
  std::ranges::transform(tree.labels(), texts.begin(), folded_text);
  std::string line;
  tree.for_each_sampled([&](std::span<const LabelId> path, Weight weight) {
    line.clear();
    for (const LabelId label : path) line.append(texts[index(label)]).push_back(';');
    line.back() = ' ';
    output.write(
        line.append(std::to_string(counts_samples ? weight.samples : weight.period)).append("\n"));
  });
}

}  // namespace lbrsim::replay
