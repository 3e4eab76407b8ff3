#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace lbrsim::replay {

struct Explanation;
class Locations;
class Stitcher;

/// All that the rest of lbrsim knows about one stitcher. A new one needs only a row in the table.
struct StitcherDescriptor {
  std::string_view name;
  /// It adds to what a sample holds. Unless it gathers evidence, that must be an LBR call stack.
  bool adds_frames = false;
  /// It weighs evidence from the whole capture and not only from the last sample, so it can look
  /// ahead, and its memory grows.
  bool gathers_evidence = false;
  /// Stock perf does the same under --stitch-lbr.
  bool is_perfs_rule = false;
  /// It can do nothing unless it is told the ring's depth.
  bool needs_ring_depth = false;
  /// Stale frames can pile up in its answers without end.
  bool piles_up_frames = false;
  /// It takes the ring as it stands, so an entry that is the sampled call itself is taken out
  /// first.
  bool drops_sampled_call = false;
  /// `StitcherSettings::min_confidence` moves the point at which it stops.
  bool takes_min_confidence = false;
  /// The explanation may be null.
  std::unique_ptr<Stitcher> (*make)(Locations&, Explanation*) = nullptr;
};

/// Those that a default or a flag stands for.
namespace stitcher_name {
inline constexpr const char* none = "none";
inline constexpr const char* perf = "perf";
inline constexpr const char* safe = "safe";
}  // namespace stitcher_name

/// In order of ambition, starting with "none".
std::span<const StitcherDescriptor> stitcher_table();
std::span<const std::string_view> stitcher_names();

/// Spelt as `find_choice` allows. Null if there is none of that name.
const StitcherDescriptor* find_stitcher(std::string_view name);
/// Throws an InputError instead.
const StitcherDescriptor& stitcher_named(std::string_view name);

/// Why a least confidence, given as `setting`, would change none of these stitchers; empty if it
/// would change one.
std::string why_confidence_is_ignored(std::string_view setting, std::span<const std::string> names);
/// Takes 0.9 and 90%. Throws an InputError unless it is above 0, and at most 1.
double confidence_in(std::string_view text);

}  // namespace lbrsim::replay
