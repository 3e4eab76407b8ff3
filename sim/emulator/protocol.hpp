#pragma once

#include <linux/limits.h>

#include <array>
#include <cstdint>

#include "sim/cpu/branch_tally.hpp"
#include "sim/cpu/sampling.hpp"
#include "sim/emulator/doubt.hpp"

// What passes between `lbrsim trace` and the Valgrind tool in each traced process. Both sides are
// one build, so the structures travel as they are.

namespace lbrsim::sim {

/// As the kernel keeps it: with a NUL at its end.
using ThreadName = std::array<char, 16>;

/// What the tool is told on its command line, by `trace` and then by itself across each exec.
struct Handover {
  Sampling sampling;
  /// Of each sample's stack copy, whatever `sampling` says: another recording may want one.
  std::uint64_t copy_bytes = 0;
  std::uint64_t seed = 0;
  ThreadName name{};
  /// The process of `trace`, and its descriptors of the message pipe and of Valgrind's log. The
  /// tool opens them through /proc, so the program inherits nothing.
  int reader = 0;
  int messages = 0;
  int log = 0;
  /// Valgrind raises the real limit, to have some descriptors of its own.
  std::uint64_t descriptor_limit = 0;
  /// Linux leaves the LBR alone on exec. Last, since zeros at the end are not spelt out.
  Lbr ring{Lbr::max_depth, LbrMode::call_stack};
};

enum class MessageKind : std::uint8_t {
  exec,    // the program's name follows
  rename,  // the thread's new name follows
  /// A ThreadId follows: the parent. Parent and child both send it, since either may run first.
  fork,
  exit,
  mapping,    // a MappingMessage follows, then the path
  unmapping,  // a MappingMessage follows
  /// A SampleMessage follows, then its call sites. Then come three moments under PEBS timing, and
  /// otherwise one, each a MomentMessage, its slots and its recent branches; then an
  /// InterruptMessage and what it counts.
  sample,
  anchor,   // as a sample of one moment
  warning,  // its text follows
  /// Valgrind cannot run the instruction whose bytes follow.
  unknown_instruction,
  tally,       // the TalliedBranches of the whole process since its last tally follow
  last_tally,  // the same, just before an exec or the end
};

struct ThreadId {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
};

/// Writes of up to PIPE_BUF bytes are whole, however many processes share the pipe. So a longer
/// message goes in pieces, each with this header.
struct MessageHeader {
  static constexpr std::size_t max_piece_bytes = PIPE_BUF - 16;

  MessageKind kind = MessageKind::exit;
  bool is_first_piece = true;
  bool is_last_piece = true;
  std::uint32_t size = 0;  // of the piece
  ThreadId thread;
};
static_assert(sizeof(MessageHeader) + MessageHeader::max_piece_bytes == PIPE_BUF);

struct MappingMessage {
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::uint64_t file_offset = 0;
};

struct SampleMessage {
  std::uint64_t period = 0;
  std::uint32_t cpu = 0;
  Doubt doubt = Doubt::none;
  /// The truth is that many outer calls of the thread's last one, and then these, outermost first.
  std::uint64_t kept_sites = 0;
  std::uint64_t added_sites = 0;
  /// Since the thread's last sample.
  std::uint64_t instructions = 0;
};

struct MomentMessage {
  Address ip{};
  Address stack_pointer{};
  std::uint64_t top = 0;
  std::uint64_t recent_branches = 0;
};

struct InterruptMessage {
  std::array<std::uint64_t, 16> registers{};
  std::uint64_t chain_words = 0;
  std::uint64_t stack_bytes = 0;
};

}  // namespace lbrsim::sim
