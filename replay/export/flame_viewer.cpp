#include "replay/export/flame_viewer.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text/json_writer.hpp"
#include "base/text/text.hpp"
#include "replay/export/flame_viewer_files.hpp"
#include "replay/export/html.hpp"

namespace lbrsim::replay {
namespace {

/// viewer/profile.js has the type of this.
std::string viewer_data(const std::vector<FlameView>& views) {
  std::vector<std::string_view> trees;
  JsonWriter json(JsonLayout::compact);
  const auto add_tree = [&](std::string_view key, std::string_view tree) {
    if (std::ranges::find(trees, tree) == trees.end()) trees.push_back(tree);
    json.add(key, std::ranges::find(trees, tree) - trees.begin());
  };
  json.open_object().add_objects("views", views, [&](const FlameView& view) {
    json.add("name", printable(view.name)).add("entries", view.stacks->entries);
    json.add("answerNote", view.answer_note).add("truthNote", view.truth_note);
    add_tree("answerTree", view.stacks->answer_tree);
    if (!view.stacks->true_tree.empty()) add_tree("trueTree", view.stacks->true_tree);
    json.add_objects("misattributions", view.misattributions, [&](const Misattribution& function) {
      json.add("name", printable(function.name)).add("inTruth", function.in_truth);
      json.add("missed", function.missed).add("added", function.added);
    });
  });
  json.add("trees", trees).key("colours").open_object();
  for (std::size_t number = 0; number < tone_count; ++number) {
    const auto tone = static_cast<Tone>(number);
    json.add(name_of(tone), colour_of(tone));
  }
  // Without this sign, nothing can end the element that holds the data.
  return absl::StrReplaceAll(std::string(json.finish()), {{"<", "\\u003c"}});
}

}  // namespace

std::string flame_viewer(const std::vector<FlameView>& views, std::string_view still) {
  return fmt::format(
      "<div class=\"viewer\"><script type=\"application/json\">{}</script>\n{}\n"
      "<p class=\"note\">Zoom and search need the page's script, which has not run.</p></div>",
      viewer_data(views), still);
}

std::string flame_viewer_page(std::string_view title, std::string_view body) {
  const std::string digest(flame_viewer_digest.begin(), flame_viewer_digest.end());
  return html_page_with_script(title, body,
                               {.code = flame_viewer_script,
                                .digest = absl::Base64Escape(digest),
                                .style = flame_viewer_style});
}

}  // namespace lbrsim::replay
