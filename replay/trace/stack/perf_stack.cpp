#include <algorithm>
#include <ranges>

#include "replay/trace/stack/thread_stack.hpp"

namespace lbrsim::replay {
namespace {

/// Return addresses alone: a call pushes one, and a return pops down to its own. Jumps, gaps and
/// exec change nothing.
class PerfStack final : public ThreadStack {
 public:
  void follow(const TraceEvent& event) override {
    if (event.kind == TraceEvent::Kind::buffer) {
      calls_.clear();
      open_sites_.clear();
    }
    if (event.kind != TraceEvent::Kind::branch) return;
    const TracedBranch& branch = event.branch;
    if (branch.is_call()) {
      const OpenCall call{branch.from, branch.length};
      const unsigned usual_length = branch.type == BranchType::call ? direct_call_bytes : 0;
      const Address next = branch.from.address + (call.length != 0 ? call.length : usual_length);
      if (branch.ends() || branch.to.address == next) return;
      calls_.push_back(call);
      if (call.length != 0) ++open_sites_[next];
    } else if (branch.begins() || branch.is_return()) {
      pop_to(branch.to.address, event.thread->code != nullptr);
    }
  }

  std::size_t depth() const override { return calls_.size(); }

  void copy_calls(const TracePoint& /*ip*/, std::size_t limit,
                  std::vector<OpenCall>& calls) const override {
    calls.assign(calls_.rbegin(),
                 calls_.rbegin() + static_cast<std::ptrdiff_t>(std::min(limit, calls_.size())));
  }

 private:
  void pop_to(Address target, bool knows_lengths) {
    // Stale entries pile up, and a search through all for each unmatched return would be quadratic.
    if (knows_lengths && !open_sites_.contains(target)) return;
    const auto newest_first = std::views::reverse(calls_);
    const auto match = std::ranges::find_if(
        newest_first, [&](const OpenCall& call) { return call.returns_to(target); });
    if (match == newest_first.end()) return;
    for (auto left = match - newest_first.begin() + 1; left > 0; --left) {
      const auto count = open_sites_.find(calls_.back().site.address + calls_.back().length);
      if (calls_.back().length != 0 && --count->second == 0) open_sites_.erase(count);
      calls_.pop_back();
    }
  }

  std::vector<OpenCall> calls_;
  absl::flat_hash_map<Address, std::size_t> open_sites_;  // by return address
};

}  // namespace

std::unique_ptr<ThreadStack> make_perf_stack() { return std::make_unique<PerfStack>(); }

}  // namespace lbrsim::replay
