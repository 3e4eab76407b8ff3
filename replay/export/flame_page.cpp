#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.hpp"
#include "replay/export/exports.hpp"
#include "replay/export/flame_tree.hpp"
#include "replay/export/html.hpp"

namespace lbrsim::replay {
namespace {

constexpr unsigned page_flame_pixels = 1166;

Tone tone_of_label(const Label& label) {
  if (label.kind == Label::Kind::task) return Tone::plain;
  if (label.kind != Label::Kind::frame) return Tone::missing;
  return tone_of(label.guess.value_or(Origin::lbr));
}

FlameGraph flame_graph_of(const CallTree& tree) {
  const auto& stacks = tree.stacks();
  const bool has_periods = tree.total().period > 0;
  // A stack's number is greater than its parent's, so one pass each way will do.
  std::vector<std::uint64_t> inclusive(stacks.size());
  for (auto number = static_cast<std::uint32_t>(stacks.size()); --number > 0;) {
    const Weight own = tree.self_weight(StackId{number});
    inclusive[number] += has_periods ? own.period : own.samples;
    inclusive[index(stacks.parent(StackId{number}))] += inclusive[number];
  }
  FlameTree flames;
  std::vector<FlameNameId> names;
  names.reserve(tree.labels().size());
  for (const Label& label : tree.labels()) names.push_back(flames.intern(label.description(true)));
  std::vector<StackId> boxes(stacks.size(), empty_stack);
  for (std::uint32_t number = 1; number < stacks.size(); ++number) {
    const StackId stack{number};
    boxes[number] =
        flames.push(boxes[index(stacks.parent(stack))], names[index(stacks.top(stack))]);
    flames.add(boxes[number], tone_of_label(tree.label_at(stack)), inclusive[number]);
  }
  return flames.lay_out(page_flame_pixels);
}

}  // namespace

void write_flame_page(const CallTree& tree, const FlamePageText& about, OutputFile& output) {
  const FlameGraph graph = flame_graph_of(tree);
  const std::size_t rows = graph.rows.size();
  const std::string content = fmt::format(
      R"({}{}<div><div class="tall">{}</div></div>)", flame_squeeze_switch(rows, "squeeze", false),
      about.has_marks
          ? flame_legend({Tone::recorded, Tone::stitched, Tone::inferred, Tone::missing})
          : "",
      flame_svg(graph, rows, "Flame graph"));
  std::string caption = flame_caption({&graph});
  if (about.has_marks) caption += " A stack that does not reach its thread's root stands on [cut].";
  if (std::ranges::count(tree.labels(), Label::Kind::gap, &Label::kind) > 0)
    caption += " [gap] stands for any number of unknown calls.";
  const std::string lead =
      rows == 0 ? "No samples"
                : fmt::format("{} of {}, with --stitch {}", counted(tree.total().samples, "sample"),
                              tree.event_name(), about.stitcher);
  output.write(
      html_page(about.title, html_heading(about.title, lead) +
                                 html_figure("Flame graph", about.source, content, caption) +
                                 html_warnings(about.warnings)));
}

}  // namespace lbrsim::replay
