#include <fmt/core.h>

#include <optional>

#include "base/text/text.hpp"
#include "replay/export/exports.hpp"
#include "replay/export/flame_confidences.hpp"
#include "replay/export/flame_viewer.hpp"
#include "replay/export/html.hpp"

namespace lbrsim::replay {
namespace {

constexpr unsigned page_flame_pixels = 1166;

FrameKind kind_of_label(const Label& label, bool has_marks) {
  if (label.kind == Label::Kind::gap) return FrameKind::gap;
  if (label.kind == Label::Kind::cut) return FrameKind::cut;
  if (label.kind == Label::Kind::task || !has_marks) return FrameKind::plain;
  return kind_of(label.guess.value_or(Origin::lbr));
}

FlameStacks flame_stacks_of(const CallTree& tree, const FlamePageText& about) {
  FlameStacks stacks;
  std::vector<FlameFrame> by_label;
  by_label.reserve(tree.labels().size());
  for (const Label& label : tree.labels()) {
    by_label.push_back({stacks.intern(FlameStacks::answers, label.description(true)),
                        kind_of_label(label, about.has_marks)});
  }
  std::optional<FlameConfidences::Finder> finder;
  if (about.confidences != nullptr) finder.emplace(*about.confidences, tree);
  std::vector<FlameFrame> frames;
  tree.for_each_sampled([&](std::span<const LabelId> path, Weight weight) {
    const auto confidences = finder ? finder->of(path) : std::vector<std::uint16_t>();
    auto confidence = confidences.begin();
    frames.clear();
    for (const LabelId label : path) {
      FlameFrame& frame = frames.emplace_back(by_label[index(label)]);
      if (is_inferred(frame.kind) && confidence != confidences.end())
        frame.confidence = *confidence++;
    }
    if (tree.total().period == 0) weight.period = weight.samples;
    stacks.add(frames, {}, weight);
  });
  return stacks;
}

std::string still_flame_graph(const FlameGraph& graph, bool has_marks) {
  const std::size_t rows = graph.rows.size();
  return fmt::format(
      R"({}{}<div><div class="tall">{}</div></div><p class="note">{}</p>)",
      flame_squeeze_switch(rows, "squeeze", false),
      has_marks ? flame_legend({Tone::recorded, Tone::stitched, Tone::inferred, Tone::missing})
                : "",
      flame_svg(graph, rows, "Flame graph"), html_text(flame_caption({&graph})));
}

std::string flame_page_lead(const CallTree& tree, const FlamePageText& about) {
  if (tree.total().samples == 0) return "No samples";
  return fmt::format("{} of {}, with {}", counted(tree.total().samples, "sample"),
                     tree.event_name(),
                     about.stitcher.empty() ? "their true stacks" : "--stitch " + about.stitcher);
}

}  // namespace

void write_flame_page(const CallTree& tree, const FlamePageText& about, OutputFile& output) {
  const FlameStacks stacks = flame_stacks_of(tree, about);
  const PackedFlames packed = pack_flames(stacks);
  const std::string content = flame_viewer(
      {{.name = "Flame graph", .stacks = &packed}},
      still_flame_graph(stacks.lay_out(FlameStacks::answers, page_flame_pixels), about.has_marks));
  std::string caption = "Width is the share of the sampled periods.";
  if (about.has_marks) caption += " A stack that does not reach its thread's root stands on [cut].";
  if (std::ranges::count(tree.labels(), Label::Kind::gap, &Label::kind) > 0)
    caption += " [gap] stands for any number of unknown calls.";
  output.write(flame_viewer_page(about.title,
                                 html_heading(about.title, flame_page_lead(tree, about)) +
                                     html_figure("Flame graph", about.source, content, caption) +
                                     html_warnings(about.warnings)));
}

}  // namespace lbrsim::replay
