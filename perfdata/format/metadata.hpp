#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files/access.hpp"
#include "perfdata/format/layout.hpp"

namespace lbrsim::perfdata {

struct Event {
  perf_event_attr attr{};
  std::string name;
  std::vector<std::uint64_t> ids;

  bool samples(std::uint64_t field) const { return (attr.sample_type & field) != 0; }
  bool branch_option(std::uint64_t option) const {
    return samples(PERF_SAMPLE_BRANCH_STACK) && (attr.branch_sample_type & option) != 0;
  }
  bool has_lbr_call_stack() const { return branch_option(PERF_SAMPLE_BRANCH_CALL_STACK); }
  bool has_plain_branches() const {
    return samples(PERF_SAMPLE_BRANCH_STACK) && !has_lbr_call_stack();
  }
  bool records_stack_pointer() const {
    return samples(PERF_SAMPLE_REGS_USER) &&
           (attr.sample_regs_user & register_bit(UserRegister::sp)) != 0;
  }
  /// It only tells of threads and mappings. perf gives it the fields of the others, but it takes no
  /// sample.
  bool is_dummy() const {
    return attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY;
  }
};

struct BuildIdEntry {
  std::string path;
  std::string build_id;  // hexadecimal
  bool in_kernel = false;

  bool operator==(const BuildIdEntry&) const = default;
};

/// No hardware comes near this; a larger figure is damage.
inline constexpr unsigned max_lbr_depth = 4096;

/// In a capture's command line: its branches' cycles and predictions were never measured.
inline constexpr const char* made_up_timing_word = "--made-up-timing";

/// What sysfs says a PMU can do, such as "branches" = "32".
using Capabilities = std::map<std::string, std::string>;

/// A header as it was read, for showing it. Nothing is written from this.
struct StoredHeader {
  /// Both are 0 in a pipe.
  std::uint64_t data_offset = 0;
  std::uint64_t data_bytes = 0;
  std::map<unsigned, std::vector<std::byte>> features;
};

/// Everything that a capture says about itself, apart from its records.
struct Metadata {
  std::vector<Event> events;
  std::string arch;
  std::string cpuid;
  std::uint32_t cpu_count = 0;
  std::vector<std::string> command_line;
  std::vector<BuildIdEntry> build_ids;
  std::map<std::uint32_t, std::string> pmu_names;  // by attr type
  /// By PMU name: "cpu", or "cpu_core" and "cpu_atom" on a hybrid machine.
  std::map<std::string, Capabilities> pmu_capabilities;
  /// Set by `perf record -b`, never by `--call-graph lbr`.
  bool branch_mode = false;
  bool is_pipe = false;
  /// Features that are not understood here, by number, so that a rewritten file keeps them.
  std::map<unsigned, std::vector<std::byte>> opaque_features;
  /// Who may read the capture, and so any capture that is written with this description.
  Audience audience;
  StoredHeader stored_header;

  /// The number of LBR slots of the PMU that counts `event`.
  std::optional<unsigned> lbr_depth(const Event& event) const;
  bool is_hybrid() const;
  /// Whether it names this host and the kernel that is running here.
  bool is_from_this_machine() const;
  /// Whether it names a kernel that has this system call. The emulator has none, and names none.
  bool has_clone3() const;
  /// Whether the events follow CPUs (`perf record -a`) instead of tasks.
  bool is_system_wide() const;
  /// Whether any event has them.
  bool has_lbr_call_stacks() const;
  bool has_plain_branches() const;
  bool has_callchains() const;
  bool has_field(std::uint64_t sample_type) const;
  /// The kernel's name for the CPU's generation, as in "skylake"; empty if it is not given.
  std::string generation() const;
  /// The length of the longest name, which perf aligns the others to.
  std::size_t event_name_width() const;

  /// Drops what describes how a capture was stored, for one that is made from it.
  void forget_storage();
};

/// A name for an event that the file leaves unnamed.
std::string default_event_name(const perf_event_attr& attr);

}  // namespace lbrsim::perfdata
