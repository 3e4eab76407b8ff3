#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sim/case/sampled_case.hpp"
#include "sim/emulator/channel.hpp"
#include "sim/emulator/tracer.hpp"

namespace lbrsim::sim {

/// Turns the plugins' messages into a case folder.
class TraceRecorder {
 public:
  TraceRecorder(const TraceSettings& settings, const std::string& folder);

  void handle(const MessageHeader& header, ByteReader body);
  /// Whether a plugin has loaded and found QEMU to be as it expects.
  bool has_started() const { return has_started_; }
  TraceSummary commit();

 private:
  void add_mapping(const perfdata::Stamp& stamp, ByteReader& body);
  /// Returns the path under which the capture is to name the file.
  std::string keep_binary(const std::string& path);
  void update_stack(std::uint32_t tid, ByteReader& body);
  void add_sample(const perfdata::Stamp& stamp, const SampleMessage& message);

  const TraceSettings* settings_;
  SampledCase case_;
  bool has_started_ = false;
  std::map<std::uint32_t, std::vector<StackId>> stacks_;  // by thread: one for each depth
  std::set<std::uint32_t> generating_code_;
  std::set<std::string> warnings_;
};

}  // namespace lbrsim::sim
