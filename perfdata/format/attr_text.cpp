#include "perfdata/format/attr_text.hpp"

#include <fmt/format.h>

#include <cstring>

#include "base/text/text.hpp"

namespace lbrsim::perfdata {
namespace {

// The names of <linux/perf_event.h>, from the lowest bit up.
constexpr std::string_view sample_bit_names =
    "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER "
    "WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE "
    "CODE_PAGE_SIZE WEIGHT_STRUCT";
constexpr std::string_view read_bit_names = "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST";
constexpr std::string_view branch_bit_names =
    "USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP "
    "CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS";
constexpr std::string_view attr_flag_names =
    "disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap "
    "comm freq inherit_stat enable_on_exec task watermark precise_ip mmap_data sample_id_all "
    "exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec "
    "use_clockid context_switch write_backward namespaces ksymbol bpf_event aux_output cgroup "
    "text_poke build_id inherit_thread remove_on_exec sigtrap";

std::string named_bits(std::uint64_t bits, std::string_view names) {
  std::vector<std::string> parts;
  std::uint64_t bit = 1;
  for (const std::string_view name : split_list(names, ' ')) {
    if ((bits & bit) != 0) parts.emplace_back(name);
    bits &= ~bit;
    bit <<= 1U;
  }
  if (bits != 0) parts.push_back(fmt::format("{:#x}", bits));
  return fmt::format("{}", fmt::join(parts, "|"));
}

/// The bit fields, which follow `read_format`.
std::uint64_t flag_word_of(const perf_event_attr& attr) {
  constexpr std::size_t position =
      offsetof(perf_event_attr, read_format) + sizeof(attr.read_format);
  std::uint64_t word = 0;
  std::memcpy(&word, reinterpret_cast<const std::byte*>(&attr) + position, sizeof(word));
  return word;
}

}  // namespace

std::string attr_text(const perf_event_attr& attr) {
  std::string text;
  const auto decimal = [&](std::string_view name, auto value) {
    if (value != 0) text += fmt::format(", {} = {}", name, value);
  };
  const auto hexadecimal = [&](std::string_view name, std::uint64_t value) {
    if (value != 0) text += fmt::format(", {} = {:#x}", name, value);
  };
  const auto bits = [&](std::string_view name, std::uint64_t value, std::string_view names) {
    if (value != 0) text += fmt::format(", {} = {}", name, named_bits(value, names));
  };
  decimal("type", attr.type);
  decimal("size", attr.size);
  hexadecimal("config", attr.config);
  decimal("{ sample_period, sample_freq }", attr.sample_period);
  bits("sample_type", attr.sample_type, sample_bit_names);
  bits("read_format", attr.read_format, read_bit_names);
  std::uint64_t flags = flag_word_of(attr);
  for (const std::string_view name : split_list(attr_flag_names, ' ')) {
    const unsigned width = name == "precise_ip" ? 2 : 1;
    decimal(name, flags % (1U << width));
    flags >>= width;
  }
  decimal("{ wakeup_events, wakeup_watermark }", attr.wakeup_events);
  decimal("bp_type", attr.bp_type);
  hexadecimal("{ bp_addr, config1 }", attr.config1);
  hexadecimal("{ bp_len, config2 }", attr.config2);
  bits("branch_sample_type", attr.branch_sample_type, branch_bit_names);
  hexadecimal("sample_regs_user", attr.sample_regs_user);
  decimal("sample_stack_user", attr.sample_stack_user);
  decimal("clockid", attr.clockid);
  hexadecimal("sample_regs_intr", attr.sample_regs_intr);
  decimal("aux_watermark", attr.aux_watermark);
  decimal("sample_max_stack", attr.sample_max_stack);
  decimal("aux_sample_size", attr.aux_sample_size);
  return text;
}

}  // namespace lbrsim::perfdata
