#pragma once

#include <string>

#include "base/text/json_writer.hpp"
#include "replay/process/location_cache.hpp"
#include "replay/resolver.hpp"

namespace lbrsim::replay {

/// Prints each sample as one line of JSON, with virtual addresses.
class JsonLinesWriter {
 public:
  explicit JsonLinesWriter(Locations& locations) : locations_(&locations) {}

  /// The results are valid until the next call.
  std::string_view format(const ResolvedSample& sample) {
    return format(sample, sample.stack.calls(), locations_->reaches_root(sample.stack),
                  sample.stack.outer_calls);
  }
  /// With other calls than the resolver's own.
  std::string_view format(const ResolvedSample& sample, std::span<const Frame> calls, bool complete,
                          std::span<const Frame> outer_calls = {});

 private:
  const std::string& symbol_of(const Frame& frame);
  void add_calls(std::string_view key, std::span<const Frame> calls);

  Locations* locations_;
  LocationCache<std::string> symbols_;
  JsonWriter json_;
};

}  // namespace lbrsim::replay
