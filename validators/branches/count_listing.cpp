#include "validators/branches/count_listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/errors.hpp"
#include "base/process/search_path.hpp"
#include "base/text/text.hpp"
#include "replay/history/branch_types.hpp"
#include "validators/branches/counted_code.hpp"
#include "validators/branches/profile_score.hpp"

namespace lbrsim::validators {
namespace {

using sim::TrueCounts;

TrueCounts required_counts(const Case& scored) {
  std::optional<TrueCounts> counts = TrueCounts::load(scored.folder);
  if (counts) return std::move(*counts);
  throw InputError::in_file(scored.folder,
                            "has no exact branch counts; 'trace -b' and 'run -b' write them");
}

class CountListing {
 public:
  explicit CountListing(const Case& scored)
      : scored_(&scored), counts_(required_counts(scored)), replay_(scored.capture, {}) {
    // The capture gives the mappings, and with them the names.
    while (replay_.next() != nullptr) {
    }
  }

  /// Throws an InputError that lists the files unless just one fits. A path counts before a name.
  std::uint32_t file_named(const std::string& name) const {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const fs::path resolved = fs::weakly_canonical(name, ignored);
    std::vector<std::uint32_t> by_name;
    std::vector<std::string_view> paths;
    for (std::uint32_t file = 1; file < counts_.files.size(); ++file) {
      const std::string& path = counts_.files[file].path;
      if (counts_.files[file].pid != 0) continue;
      if (path == name || path == resolved) return file;
      if (fs::path(path).filename() == fs::path(name).filename()) by_name.push_back(file);
      paths.push_back(path);
    }
    if (by_name.size() == 1) return by_name[0];
    throw InputError::in_file(
        scored_->folder, fmt::format("{} named '{}'; choose one with --binary: {}",
                                     by_name.empty() ? "has no binary" : "has several binaries",
                                     name, fmt::join(paths, ", ")));
  }

  /// Under its own name, or that of a link to it.
  std::uint32_t program() const {
    const sim::CaseInfo& info = scored_->info;
    return file_named(info.command.empty() ? info.name
                                           : find_on_path(info.command[0]).value_or(info.name));
  }

  /// The paths of the files beside `file` that are not named like libraries.
  std::vector<std::string_view> other_programs(std::uint32_t file) const {
    std::vector<std::string_view> paths;
    for (const TrueCounts::File& other : counts_.files) {
      const std::string name = std::filesystem::path(other.path).filename();
      const bool is_library = name.ends_with(".so") || name.find(".so.") != std::string::npos;
      if (other != counts_.files[file] && other.pid == 0 && other.path.starts_with('/') &&
          !is_library)
        paths.push_back(other.path);
    }
    return paths;
  }

  void write_table(std::optional<std::uint32_t> file, OutputFile& output) const {
    std::vector<std::pair<TrueCounts::Branch, std::uint64_t>> rows;
    std::ranges::copy_if(counts_.branches, std::back_inserter(rows), [&](const auto& row) {
      return !file || row.first.from.file == file || row.first.to.file == file;
    });
    std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second; });
    output.write("# count\ttype\tsource\tsource file\toffset\ttarget\ttarget file\toffset\n");
    for (const auto& [branch, count] : rows) {
      output.write(fmt::format("{}\t{}\t{}\t{}\n", count,
                               replay::branch_type_names.at(static_cast<std::size_t>(branch.type)),
                               place_text(branch.from), place_text(branch.to)));
    }
  }

  /// Returns whether the file took any branch.
  bool write_for_bolt(std::uint32_t file, OutputFile& output) const {
    // All places outside the file are one to BOLT.
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> taken;
    for (const auto& [branch, count] : counts_.branches) {
      if (branch.from.file == file || branch.to.file == file)
        taken[{address_in(file, branch.from), address_in(file, branch.to)}] += count;
    }
    const auto text = [](std::uint64_t address) {
      return address == 0 ? "X:0" : fmt::format("{:x}", address);
    };
    for (const auto& [ends, count] : taken)
      output.write(fmt::format("B {} {} {} 0\n", text(ends.first), text(ends.second), count));
    // 'f' has BOLT count the step from a call to the code behind it too.
    for (const auto& [run, count] : counts_.runs) {
      if (run.first.file != file || run.last.file != file || is_in_stub(run.first)) continue;
      output.write(fmt::format("{} {:x} {:x} {}\n", run.follows_return ? 'f' : 'F',
                               address_in(file, run.first), address_in(file, run.last), count));
    }
    return !taken.empty();
  }

  const TrueCounts& counts() const { return counts_; }

 private:
  /// BOLT keeps no flow of control for the stubs of a PLT, and takes a run there for a mismatch.
  bool is_in_stub(const TrueCounts::Place& place) const {
    const replay::Function& function = code_.locations().function_at(code_.locate(place));
    return !function.has_symbol || function.name.ends_with("@plt");
  }

  std::string place_text(const TrueCounts::Place& place) const {
    replay::Locations& locations = code_.locations();
    const replay::LocationId id = code_.locate(place);
    const replay::Function& function = locations.function_at(id);
    return fmt::format("{}\t{}\t{:#x}",
                       function.has_symbol ? fmt::format("{}+{:#x}", function.name,
                                                         locations.describe(id).symbol_offset)
                                           : "[unknown]",
                       replay::module_name(locations[id].module), place.offset);
  }

  /// As the file is linked; 0 for a place elsewhere.
  std::uint64_t address_in(std::uint32_t file, const TrueCounts::Place& place) const {
    if (place.file != file) return 0;
    if (const auto address = code_.locations().describe(code_.locate(place)).link_address)
      return raw(*address);
    throw InputError::in_file(
        scored_->folder,
        fmt::format("lacks the binary {}, which gives the addresses", counts_.files[file].path));
  }

  const Case* scored_;
  TrueCounts counts_;
  replay::Replay replay_;
  CountedCode code_{counts_, replay_};
};

}  // namespace

std::vector<std::string> write_branch_counts(const Case& scored, const std::string& binary,
                                             OutputFile& output) {
  const CountListing listing(scored);
  listing.write_table(binary.empty() ? std::nullopt : std::optional(listing.file_named(binary)),
                      output);
  return warnings_about(listing.counts());
}

std::vector<std::string> write_bolt_profile(const Case& scored, const std::string& binary,
                                            OutputFile& output) {
  const CountListing listing(scored);
  const std::uint32_t file = binary.empty() ? listing.program() : listing.file_named(binary);
  std::vector<std::string> warnings = warnings_about(listing.counts());
  // A traced command may be only a launcher, such as env or make.
  if (const auto others = listing.other_programs(file);
      binary.empty() && !scored.info.command.empty() && !others.empty()) {
    warnings.push_back(
        fmt::format("these are the counts of {}; the case also ran {}. Choose with --binary",
                    listing.counts().files[file].path, fmt::join(others, ", ")));
  }
  if (!listing.write_for_bolt(file, output))
    warnings.push_back(listing.counts().files[file].path + ": no branch was counted in it");
  return warnings;
}

}  // namespace lbrsim::validators
