#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sim/case/sampled_case.hpp"
#include "sim/emulator/protocol.hpp"
#include "sim/emulator/tracer.hpp"

namespace lbrsim::sim {

/// Turns the tool's messages into a case folder.
class TraceRecorder {
 public:
  /// The case takes what `sampling` asks for from messages that may hold more. Their rings are like
  /// `ring`.
  TraceRecorder(const TraceSettings& settings, const Sampling& sampling, const Lbr& ring,
                const std::string& folder);

  void handle(const MessageHeader& header, ByteReader body);
  TraceSummary commit();

 private:
  void add_mapping(const perfdata::Stamp& stamp, ByteReader& body);
  /// Returns the path under which the capture is to name the file.
  std::string keep_binary(const std::string& path);
  std::optional<StackId> read_truth(std::uint32_t tid, const SampleMessage& message,
                                    ByteReader& body);
  void add_sample(const MessageHeader& header, ByteReader& body);

  const TraceSettings* settings_;
  SampledCase case_;
  std::map<std::uint32_t, std::vector<StackId>> stacks_;  // by thread: one for each depth
  std::vector<Lbr> rings_;                                // one for each moment of a sample
  /// Threads that only one of parent and child has announced so far.
  std::set<std::uint32_t> half_announced_;
  std::map<std::string, std::uint64_t> unscored_;  // by cause
  std::set<std::uint32_t> generating_code_;
  std::set<std::string> warnings_;
};

}  // namespace lbrsim::sim
