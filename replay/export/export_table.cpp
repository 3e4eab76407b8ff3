#include "replay/export/export_table.hpp"

#include <array>

namespace lbrsim::replay {
namespace {

constexpr auto known_formats = std::to_array<ExportFormat>({
    {.name = "folded",
     .write =
         [](const ExportContent& content, OutputFile& output) {
           write_folded(content.tree, content.counts_samples, output);
         }},
    {.name = "pprof",
     .is_binary = true,
     .needs_addresses = true,
     .write = [](const ExportContent& content,
                 OutputFile& output) { write_pprof(content.tree, output); }},
    {.name = "speedscope",
     .separates_threads = true,
     .write = [](const ExportContent& content,
                 OutputFile& output) { write_speedscope(content.tree, content.tasks, output); }},
    {.name = "html",
     .shows_confidence = true,
     .write =
         [](const ExportContent& content, OutputFile& output) {
           write_flame_page(content.tree, content.page_text(), output);
         }},
});

}  // namespace

std::span<const ExportFormat> export_formats() { return known_formats; }

}  // namespace lbrsim::replay
