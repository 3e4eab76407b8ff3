#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lbrsim::replay {

/// Any bytes as text for HTML or SVG, within an element or a quoted attribute.
std::string html_text(std::string_view text);

/// `text` cut to at most `letters` characters, the last of which is then an ellipsis.
std::string shortened(std::string_view text, std::size_t letters);

/// A whole page that has no script and loads nothing. `title` is text, and `body` is markup.
std::string html_page(std::string_view title, std::string_view body);

/// The one script that a page's security policy lets run.
struct PageScript {
  std::string_view code;
  /// The SHA-256 of `code`, in base 64.
  std::string digest;
  std::string_view style;
};

/// The same with a script, unless its code is empty. It still loads nothing.
std::string html_page_with_script(std::string_view title, std::string_view body,
                                  const PageScript& script);

// These take text, but for `content`, which is markup.

std::string html_heading(std::string_view title, std::string_view lead);
/// A page's figures all go through this, so that each says where its numbers come from.
std::string html_figure(std::string_view title, std::string_view source, std::string_view content,
                        std::string_view caption);
std::string html_warnings(const std::vector<std::string>& warnings);
/// For an element of the class "legend".
std::string legend_entry(std::string_view colour, std::string_view meaning);

}  // namespace lbrsim::replay
