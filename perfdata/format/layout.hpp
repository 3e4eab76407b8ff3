#pragma once

// The parts of perf.data that perf defines itself. The kernel's are in <linux/perf_event.h>.

#include <linux/perf_event.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace lbrsim::perfdata {

static_assert(std::endian::native == std::endian::little, "records are used in place");

inline constexpr std::uint64_t file_magic = 0x32454c4946524550;  // "PERFILE2"
inline constexpr std::uint64_t pipe_header_bytes = 16;
/// The longest attr that perf 6.1 accepts.
inline constexpr std::uint32_t written_attr_bytes = 128;
inline constexpr std::size_t max_record_bytes = 0xffff;

/// Newer than the kernel headers of Debian 12.
inline constexpr std::uint64_t branch_counters_bit = 1U << 19U;
/// PERF_CONTEXT_USER_DEFERRED. A cookie follows it, and ends the callchain.
inline constexpr auto deferred_context = static_cast<std::uint64_t>(-640);
/// PERF_RECORD_CALLCHAIN_DEFERRED: that cookie, and the frames in user space.
inline constexpr std::uint32_t deferred_callchain_record = 22;

/// Bit numbers in an attr's `sample_regs_user`, on x86.
enum class UserRegister : std::uint8_t { bp = 6, sp = 7, ip = 8 };

constexpr std::uint64_t register_bit(UserRegister name) {
  return std::uint64_t{1} << static_cast<unsigned>(name);
}

struct Section {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct FileHeader {
  std::uint64_t magic = file_magic;
  std::uint64_t header_size = sizeof(FileHeader);
  std::uint64_t attr_entry_size = 0;
  Section attrs;
  Section data;
  Section unused;
  std::array<std::uint64_t, 4> feature_bits{};
};
static_assert(sizeof(FileHeader) == 104);

namespace feature {
inline constexpr unsigned tracing_data = 1;
inline constexpr unsigned build_id = 2;
inline constexpr unsigned host_name = 3;
inline constexpr unsigned kernel_release = 4;
inline constexpr unsigned perf_version = 5;
inline constexpr unsigned arch = 6;
inline constexpr unsigned cpu_count = 7;
inline constexpr unsigned processor_name = 8;
inline constexpr unsigned cpuid = 9;
inline constexpr unsigned total_memory = 10;
inline constexpr unsigned command_line = 11;
inline constexpr unsigned event_names = 12;
inline constexpr unsigned branch_stack = 15;
inline constexpr unsigned pmu_mappings = 16;
inline constexpr unsigned groups = 17;
inline constexpr unsigned auxtrace = 18;
inline constexpr unsigned sample_times = 21;
inline constexpr unsigned clock_resolution = 23;
inline constexpr unsigned directory = 24;
inline constexpr unsigned compressed = 27;
inline constexpr unsigned cpu_pmu_caps = 28;
inline constexpr unsigned pmu_caps = 31;
/// In a pipe, this number without content follows the last feature.
inline constexpr unsigned end_marker = 32;
inline constexpr unsigned limit = 256;
}  // namespace feature

/// Records that perf adds. They have no time, and take effect where they stand.
namespace user_record {
inline constexpr std::uint32_t first = 64;
inline constexpr std::uint32_t attr = 64;
inline constexpr std::uint32_t tracing_data = 66;
inline constexpr std::uint32_t build_id = 67;
inline constexpr std::uint32_t finished_round = 68;
inline constexpr std::uint32_t auxtrace_info = 70;
inline constexpr std::uint32_t auxtrace = 71;
inline constexpr std::uint32_t event_update = 78;
inline constexpr std::uint32_t feature = 80;
inline constexpr std::uint32_t compressed = 81;
inline constexpr std::uint32_t compressed2 = 83;
inline constexpr std::uint32_t last_known = 83;
}  // namespace user_record

inline constexpr std::uint32_t last_known_kernel_record = deferred_callchain_record;

}  // namespace lbrsim::perfdata
