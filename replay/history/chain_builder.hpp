#pragma once

#include <vector>

#include "replay/history/branch_statistics.hpp"
#include "replay/resolver.hpp"

namespace lbrsim::replay {

struct ChainLink {
  Frame frame;
  ChainRole role = ChainRole::frame;
  const HistoryEntry* entry = nullptr;  // null for a frame
};

/// Merges a sample's branches, with their loops filtered out, into its callchain.
class ChainBuilder {
 public:
  /// In callee order a chain starts at the newest branch; in caller order it ends there.
  ChainBuilder(Resolver& resolver, bool callee_order)
      : resolver_(&resolver), callee_order_(callee_order) {}

  /// Valid until the next call.
  const std::vector<ChainLink>& build(const ResolvedSample& sample);
  std::vector<std::string> warnings() const;

 private:
  void build_whole(const ResolvedSample& sample);
  void build_as_perf(const ResolvedSample& sample);
  void add_branches();
  void add_callchain_as_perf(const ResolvedSample& sample, std::size_t skipped_words,
                             std::size_t max_stack);

  Resolver* resolver_;
  bool callee_order_;
  History history_;
  std::vector<ChainLink> chain_;
  HistoryOddities oddities_;
  std::uint64_t overlong_samples_ = 0;
};

}  // namespace lbrsim::replay
