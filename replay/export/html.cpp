#include "replay/export/html.hpp"

#include <fmt/core.h>

#include "base/text/text.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::string_view page_style = R"css(
:root { color-scheme: light; --ink: #1c2430; --soft: #566273; --line: #dde2e8; }
* { box-sizing: border-box; }
body { margin: 0; background: #f4f6f8; color: var(--ink); font: 14px/1.5 system-ui, sans-serif; }
main { max-width: 1260px; margin: 0 auto; padding: 12px 24px 40px; }
h1 { margin: 24px 0 2px; font-size: 26px; }
h2 { margin: 0 0 10px; font-size: 17px; }
h3 { margin: 0 0 4px; font-size: 14px; }
h1, h2, h3, p, li { overflow-wrap: anywhere; }
p { margin: 0; }
figure { margin: 16px 0; padding: 18px 22px; background: #fff; border: 1px solid var(--line);
  border-radius: 10px; }
figcaption, .note { margin-top: 10px; color: var(--soft); font-size: 12.5px; }
.lead, h3 span { color: var(--soft); font-weight: normal; }
.source { float: right; padding: 1px 10px; border-radius: 12px; background: #e9eef4;
  color: var(--soft); font-size: 12px; font-weight: normal; line-height: 22px; }
.scroll { overflow: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 6px 8px; border-bottom: 1px solid var(--line); text-align: right; }
td { white-space: nowrap; }
th { color: var(--soft); font-size: 12px; font-weight: normal; vertical-align: bottom; }
th:first-child, td:first-child { padding-left: 0; text-align: left; }
td:first-child { font-weight: bold; }
summary { margin-top: 8px; color: var(--soft); cursor: pointer; }
.bar { display: flex; min-width: 150px; height: 14px; overflow: hidden; border-radius: 3px; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 18px; margin: 8px 0; font-size: 12.5px; }
.legend i, .legend svg { display: inline-block; margin-right: 6px; vertical-align: -2px; }
.legend i { width: 13px; height: 13px; border-radius: 3px; }
.panels { display: grid; grid-template-columns: repeat(auto-fit, minmax(300px, 1fr)); gap: 20px; }
.panels > * { min-width: 0; }
.chart { width: 100%; max-width: 520px; }
.chart text { fill: var(--soft); font-size: 11px; }
.flame { display: block; flex: none; width: 100%; }
.flame rect { fill: transparent; vector-effect: non-scaling-stroke; }
.flame rect:hover { stroke: #000; }
.flame text { pointer-events: none; }
/* A reversed column starts scrolled to its foot, where the root is. */
.tall { display: flex; flex-direction: column-reverse; max-height: min(85vh, 840px);
  overflow-y: auto; }
.squeeze:checked ~ * .flame { height: 480px; }
.squeeze:checked ~ * .flame text { display: none; }
.squeeze:checked ~ * .flame .frames { stroke-width: 19; }
.squeeze:checked ~ * .tall { max-height: none; }
.squeeze { margin: 0 6px 0 0; }
label { cursor: pointer; }
.tab { position: absolute; opacity: 0; }
.tab + label { margin-right: 6px; padding: 4px 16px;
  border: 1px solid var(--line); border-radius: 6px; }
.tab:checked + label { border-color: var(--ink); background: var(--ink); color: #fff; }
.tab:focus-visible + label { outline: 2px solid #0072b2; outline-offset: 2px; }
/* Each view follows its own tab in the markup, and is moved below them all. */
.tabs { display: flex; flex-wrap: wrap; align-items: center; }
.tabs > .squeeze { order: 1; margin-left: auto; }
.tabs > .squeeze + label { order: 1; }
.tabs > .legend, .view { order: 2; width: 100%; }
.view { display: none; }
.view .panels { grid-template-columns: 1fr 1fr; }
.tab:checked + label + .view { display: block; }
@media print { * { print-color-adjust: exact; } figure { break-inside: avoid; } }
)css";

}  // namespace

std::string html_text(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      default: result += letter;
    }
    // U+FFFE and U+FFFF would make an SVG file ill-formed, so they become U+FFFD.
    if (result.ends_with("\xef\xbf\xbe") || result.ends_with("\xef\xbf\xbf"))
      result.back() = '\xbd';
  }
  return result;
}

std::string shortened(std::string_view text, std::size_t letters) {
  std::size_t last_start = 0;
  for (std::size_t position = 0; position < text.size(); ++position) {
    if (continues_character(text[position])) continue;
    if (letters-- == 0) return std::string(text.substr(0, last_start)) + "…";
    last_start = position;
  }
  return std::string(text);
}

std::string html_page(std::string_view title, std::string_view body) {
  return html_page_with_script(title, body, {});
}

std::string html_page_with_script(std::string_view title, std::string_view body,
                                  const PageScript& script) {
  std::string policy = "default-src 'none'; style-src 'unsafe-inline'";
  std::string element;
  if (!script.code.empty()) {
    policy += fmt::format("; script-src 'sha256-{}'", script.digest);
    element = fmt::format(R"(<script type="module">{}</script>)", script.code);
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{} - lbrsim</title>
<style>{}{}</style>
</head>
<body><main>
{}</main>{}</body>
</html>
)",
                     policy, html_text(title), page_style, script.style, body, element);
}

std::string html_figure(std::string_view title, std::string_view source, std::string_view content,
                        std::string_view caption) {
  return fmt::format(
      "<figure><h2><span class=\"source\">source: {}</span>{}</h2>\n{}\n"
      "<figcaption>{}</figcaption></figure>\n",
      html_text(source), html_text(title), content, html_text(caption));
}

std::string html_heading(std::string_view title, std::string_view lead) {
  return fmt::format("<h1>{}</h1>\n<p class=\"lead\">{}</p>\n", html_text(title), html_text(lead));
}

std::string html_warnings(const std::vector<std::string>& warnings) {
  std::string text;
  for (const std::string& warning : warnings)
    text += fmt::format("<p class=\"note\"><b>Warning:</b> {}</p>\n", html_text(warning));
  return text;
}

std::string legend_entry(std::string_view colour, std::string_view meaning) {
  return fmt::format(R"(<span><i style="background:{}"></i>{}</span>)", colour, html_text(meaning));
}

}  // namespace lbrsim::replay
