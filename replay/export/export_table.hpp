#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "replay/export/exports.hpp"

namespace lbrsim::replay {

/// What any format may need.
struct ExportContent {
  const CallTree& tree;
  const TaskTable& tasks;
  /// Where a format has room for one figure: the number of samples, and not the sum of the periods.
  bool counts_samples = false;
  /// Called only by a format that shows it.
  std::function<FlamePageText()> page_text;
};

/// All that the rest of lbrsim knows about one viewer's format. A new one needs only a row in the
/// table.
struct ExportFormat {
  std::string_view name;
  /// It is not to be written to a terminal.
  bool is_binary = false;
  /// Its profile must keep threads of the same name apart.
  bool separates_threads = false;
  /// Its tree must be keyed by address, since the viewer merges them into lines and functions.
  bool needs_addresses = false;
  /// Its page text is to have `confidences`.
  bool shows_confidence = false;
  void (*write)(const ExportContent&, OutputFile&) = nullptr;
};

std::span<const ExportFormat> export_formats();

}  // namespace lbrsim::replay
