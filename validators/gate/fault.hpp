#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace lbrsim::validators {

/// The ways in which a profiler can do worse than the ring alone. Of several, the earlier is the
/// likelier cause of the others.
enum class Fault : std::uint8_t {
  crash,
  hang,
  bad_output,
  lost_sample,
  repeated_sample,
  invented_sample,
  wrong_leaf,
  wrong_ip,
  wrong_kernel_frame,
  reordered_frames,
  wrong_frame,
  wrong_outer_frame,
  needless_gap,
  lost_frame,
  lost_site,
  false_complete,
  wrong_name,
  lost_name,
  profile_error,
};
inline constexpr std::size_t fault_count = static_cast<std::size_t>(Fault::profile_error) + 1;

/// In the order of `Fault`, as in "wrong-frame".
std::span<const std::string_view> fault_names();
inline std::string_view name_of(Fault fault) {
  return fault_names()[static_cast<std::size_t>(fault)];
}

/// One kind of fault on one case.
struct Finding {
  Fault fault = Fault::wrong_frame;
  /// What the subject does, as in "adds a wrong frame to 1 of 2 samples".
  std::string symptom;
  /// Of samples; 1 for a fault of the whole run.
  std::uint64_t count = 1;
  /// From 1, in time order; 0 for a fault that is no sample's.
  std::uint64_t first_sample = 0;

  /// For a fault of `count` of `all` samples.
  static Finding of_samples(Fault fault, std::uint64_t count, std::uint64_t all,
                            std::uint64_t first_sample = 0);
};

}  // namespace lbrsim::validators
