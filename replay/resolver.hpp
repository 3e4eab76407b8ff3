#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replay/process/module_set.hpp"
#include "replay/process/threads.hpp"
#include "replay/resolver_options.hpp"
#include "replay/stitch/stitcher.hpp"

namespace lbrsim::replay {

/// Whether an event's user stacks are copies, and nothing else.
bool has_only_stack_copies(const perfdata::Event& event);
/// Whether it copies the stack now and then, beside a cheaper event that profiles.
bool is_anchor(const perfdata::Event& event, const perfdata::Metadata& metadata);

struct ResolvedSample {
  const perfdata::Sample* sample = nullptr;
  const perfdata::Event* event = nullptr;
  const Thread* thread = nullptr;
  /// The sampled instruction.
  Frame leaf;
  /// Just the leaf if the event records no stacks.
  CallStack stack;
  /// It is of a second event that copies the stack now and then, beside the one that profiles.
  bool is_anchor = false;
  /// `max_stack` has taken frames off its LBR stack.
  bool is_shortened = false;
  /// `ResolverOptions::held_out` has kept some of its calls from the stitcher.
  bool is_held_out = false;

  bool has_stack() const {
    return event->samples(PERF_SAMPLE_CALLCHAIN) || event->has_lbr_call_stack() ||
           has_only_stack_copies(*event);
  }
};

/// A gap in a callchain. Only an address of the kernel's can be named without a file.
inline constexpr std::array<std::uint64_t, 3> gap_words{PERF_CONTEXT_KERNEL, raw(gap_address),
                                                        PERF_CONTEXT_USER};

/// Turns records into stacks, one at a time. It sees what a profiler sees: the records and the
/// binaries that they name.
class Resolver {
 public:
  /// `metadata` must outlive the resolver.
  Resolver(const perfdata::Metadata& metadata, ResolverOptions options);
  Resolver(const Resolver&) = delete;
  Resolver& operator=(const Resolver&) = delete;
  ~Resolver() = default;

  /// Takes records in time order. Returns null for all but samples; the result lasts until the next
  /// call.
  const ResolvedSample* consume(const perfdata::Record& record);

  /// Shows a stitcher that looks ahead every record, up to a null one. `consume` then starts again
  /// from the first.
  void learn(const std::function<const perfdata::Record*()>& next_record);

  /// Locates an address as the last sample's thread sees it, in user space or else in the kernel.
  LocationId locate(Address address);
  /// The same in one of the two alone.
  Frame frame_at(std::uint64_t address, bool in_kernel, bool is_return_address = false);
  /// A place's offset. The kernel's code, which goes by its addresses, is counted from the start of
  /// its mapping here.
  FileOffset offset_in_file(LocationId place) const;

  const ResolverOptions& options() const { return options_; }
  const perfdata::Metadata& metadata() const { return *metadata_; }
  Locations& locations() { return locations_; }
  ModuleSet& modules() { return modules_; }
  const ThreadTable& threads() const { return threads_; }

  /// While this stays the same, so does what `locate` gives for an address of one process.
  std::uint64_t mappings_version() const { return mappings_version_; }

  std::uint64_t lost_samples() const { return lost_; }
  /// `advice_on_symbols` follows the line about binaries that have none.
  std::vector<std::string> warnings(std::string_view advice_on_symbols = {});

 private:
  struct EventTraits {
    std::optional<unsigned> ring_depth;
    bool is_anchor = false;
    /// The stitcher may know where its frames are. For an anchor, that goes by the other events.
    bool shows_stack_pointer = false;
    /// A sample has shown that its instruction had run when its state was noted.
    bool has_late_state = false;
  };

  const EventTraits& traits_of(std::uint32_t event);
  void resolve(const perfdata::Sample& sample);

  void add_callchain(std::span<const std::uint64_t> words, std::size_t max_frames);
  /// One that `inject` wrote may have a gap.
  void add_whole_callchain(std::span<const std::uint64_t> words, std::size_t max_frames);
  RingSample ring_of(const perfdata::Sample& sample, std::size_t user_marker);
  void add_lbr_stack(const perfdata::Sample& sample, std::size_t user_marker);
  void add_chained_stack(const perfdata::Sample& sample, std::size_t user_marker);
  void add_copied_stack(const perfdata::Sample& sample);
  void hold_out_of_copy();
  /// For a sample without a ring, whose stack starts at the interrupt.
  void stitch_from_interrupt(RingSample shown);
  void stitch(const RingSample& shown);

  const perfdata::Metadata* metadata_;
  ResolverOptions options_;
  Locations locations_;
  ModuleSet modules_;
  std::unique_ptr<Stitcher> stitcher_;
  /// Why perf 6.1 would not stitch this capture, when it is being imitated.
  std::string perf_obstacle_;
  ThreadTable threads_;
  MemoryMap kernel_{locations_};
  bool drops_sampled_call_;
  std::vector<EventTraits> event_traits_;
  ResolvedSample resolved_;
  std::uint64_t lost_ = 0;
  std::uint64_t mappings_version_ = 0;
  bool is_learning_ = false;
  bool gathers_evidence_ = options_.gathers_evidence();
  binary::Unwinder unwinder_{binary::Unwinder::WithoutRules::follow_frame_pointer};
  std::vector<binary::UnwoundFrame> unwound_;
  /// For anchors that are held out: how many there were, and each thread's last count of calls.
  std::uint64_t anchor_count_ = 0;
  absl::flat_hash_map<ThreadSerial, std::size_t> last_call_counts_;
};

}  // namespace lbrsim::replay
