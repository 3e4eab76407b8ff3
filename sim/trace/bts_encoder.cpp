#include <utility>

#include "perfdata/format/trace.hpp"
#include "sim/trace/trace_encoder.hpp"

namespace lbrsim::sim {
namespace {

using perfdata::BtsRecord;

/// The Branch Trace Store: both ends of every taken branch, and nothing else.
class BtsEncoder final : public TraceEncoder {
 public:
  void begin(Address ip) override { records_.put(BtsRecord{.to = raw(ip)}); }
  void end(Address ip, bool /*is_system_call*/) override { records_.put(BtsRecord{raw(ip)}); }

  void branch(const RetiredBranch& branch) override {
    records_.put(BtsRecord{raw(branch.from), raw(branch.to),
                           branch.mispredicted ? 0 : BtsRecord::predicted_bit});
  }

  void fall_through() override {}
  bool overflow() override { return false; }
  void restart(std::optional<std::uint64_t> /*time*/) override {}

  ByteWriter take() override {
    // perf drops the last record of each buffer, and ignores one that is all zero.
    if (records_.size() > 0) records_.put(BtsRecord{});
    return std::exchange(records_, {});
  }

 private:
  ByteWriter records_;
};

}  // namespace

std::unique_ptr<TraceEncoder> make_bts_encoder() { return std::make_unique<BtsEncoder>(); }

}  // namespace lbrsim::sim
