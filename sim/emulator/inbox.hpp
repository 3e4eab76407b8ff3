#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/files/bytes.hpp"
#include "base/process/child_process.hpp"
#include "sim/emulator/protocol.hpp"

namespace lbrsim::sim {

/// Where the traced processes leave the tool's messages and Valgrind's own. The pipe's size bounds
/// what can wait, so neither side's memory grows with the run.
class Inbox {
 public:
  using Handler = std::function<void(const MessageHeader&, ByteReader)>;

  Inbox();

  /// Fills in how a tool finds this inbox.
  void introduce(Handover& handover) const;
  /// Hands over what is waiting, up to one pipeful. Returns false if there was nothing.
  bool receive(const Handler& handle);
  /// What Valgrind has said that a user should know.
  const std::set<std::string>& complaints() const { return complaints_; }

 private:
  void add_piece(const MessageHeader& header, Bytes piece, const Handler& handle);
  void read_log();

  Pipe pipe_;
  Descriptor log_;
  std::vector<std::byte> buffer_;
  std::size_t filled_ = 0;
  std::map<std::uint32_t, std::vector<std::byte>> unfinished_;  // by thread
  std::set<std::string> complaints_;
};

/// Why a program got SIGILL for the instruction that `code` starts with; empty if it would have on
/// a real CPU too.
std::string explain_unknown_instruction(Bytes code);

}  // namespace lbrsim::sim
