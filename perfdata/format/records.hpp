#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/files/bytes.hpp"
#include "perfdata/format/branch.hpp"
#include "perfdata/format/layout.hpp"

// The views in these records point into a reader's buffers and last until its next record.

namespace lbrsim::perfdata {

/// Stands for an absent pid, tid or cpu. As a mapping's pid it means the kernel.
inline constexpr std::uint32_t no_id = ~std::uint32_t{0};

/// Where and when a record arose.
struct Stamp {
  std::uint32_t pid = no_id;
  std::uint32_t tid = no_id;
  std::uint64_t time = 0;
  std::uint32_t cpu = no_id;
  std::uint32_t event = 0;  // index into Metadata::events

  bool operator==(const Stamp&) const = default;
};

/// Where fields start in a stored sample, or would start if it had them, for rewriting it.
struct SampleLayout {
  std::size_t callchain = 0;
  std::size_t raw_data = 0;
  std::size_t branch_stack = 0;
  std::size_t user_registers = 0;
  std::size_t after_stack_copy = 0;
};

struct Sample : Stamp {
  bool in_kernel = false;
  bool exact_ip = false;
  std::uint64_t ip = 0;
  std::uint64_t address = 0;
  std::uint64_t period = 1;
  std::span<const std::uint64_t> counter_words;  // laid out by the attr's read_format
  std::span<const std::uint64_t> callchain;      // innermost first, with context markers
  std::span<const Branch> branches;              // newest first
  std::span<const std::uint64_t> branch_counters;
  std::uint64_t hw_index = no_hw_index;
  std::uint64_t register_mask = 0;
  std::span<const std::uint64_t> registers;  // user space; one for each bit of the mask
  Bytes stack;                               // user space, upwards from the stack pointer
  std::uint64_t weight = 0;
  std::uint64_t data_source = 0;
  /// What lies in the file where the target of the first branch would be. perf 6.1 reads it even
  /// from an empty branch stack.
  std::uint64_t first_target_slot = 0;
  SampleLayout layout;
  std::uint64_t register_abi = PERF_SAMPLE_REGS_ABI_NONE;

  std::optional<std::uint64_t> user_register(UserRegister name) const {
    const std::uint64_t bit = register_bit(name);
    if (registers.empty() || (register_mask & bit) == 0) return std::nullopt;
    return registers[static_cast<std::size_t>(std::popcount(register_mask & (bit - 1)))];
  }
};

struct Mmap : Stamp {
  bool in_kernel = false;
  bool executable = true;
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::uint64_t file_offset = 0;
  std::string_view path;
  std::string build_id;   // hexadecimal; empty unless the record carries it
  bool writable = false;  // for the writer alone
};

struct Comm : Stamp {
  /// What the kernel keeps of a name.
  static constexpr std::size_t max_name_bytes = 15;

  std::string_view name;
  bool from_exec = false;
};

/// A new thread or process.
struct Fork : Stamp {
  std::uint32_t parent_pid = 0;
  std::uint32_t parent_tid = 0;
  /// Made up by perf for a process that was already running; its own mappings follow.
  bool preexisting = false;
};

struct Exit : Stamp {};

/// Records or samples that the kernel could not deliver.
struct Lost : Stamp {
  std::uint64_t count = 0;
};

/// Code that the kernel has made, such as a BPF program or a trampoline: PERF_RECORD_KSYMBOL.
struct KernelSymbol {
  std::uint64_t start = 0;
  std::uint32_t length = 0;
  std::string name;
  bool is_gone = false;
};

/// A kernel record of any other type, which a rewritten file must keep as it was stored.
struct OtherRecord : Stamp {
  std::optional<KernelSymbol> kernel_symbol;
};

using Record = std::variant<Sample, Mmap, Comm, Fork, Exit, Lost, OtherRecord>;

inline const Stamp& stamp_of(const Record& record) {
  return *std::visit([](const Stamp& stamp) { return &stamp; }, record);
}

}  // namespace lbrsim::perfdata
