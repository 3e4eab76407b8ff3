#include "perfdata/format/trace.hpp"
#include "replay/trace/decode/decoders.hpp"
#include "replay/trace/decode/traced_code.hpp"

namespace lbrsim::replay {

void decode_bts(Bytes buffer, const TracedThread& thread, const TraceListener& listener) {
  using Kind = TraceEvent::Kind;
  listener({Kind::buffer, &thread});
  bool is_in_gap = false;
  for (ByteReader input(buffer, "", 0, "BTS buffer");
       input.remaining() >= sizeof(perfdata::BtsRecord);) {
    auto record = input.read<perfdata::BtsRecord>();
    // A trace of user space still has the branches that come back from the kernel.
    if (is_kernel_address(Address{record.from})) record.from = 0;
    if (is_kernel_address(Address{record.to})) record.to = 0;
    if (record.from == 0 && record.to == 0) continue;
    const TracedInstruction& source = thread.code->instruction_at(Address{record.from});
    TracedBranch branch{.from = {Address{record.from}, &source.place},
                        .to = thread.code->point_at(Address{record.to}),
                        .length = source.length};
    if (!branch.begins() && !branch.ends()) {
      const bool was_in_gap = std::exchange(is_in_gap, source.length == 0);
      if (is_in_gap && !was_in_gap)
        listener({.kind = Kind::gap, .thread = &thread, .reason = missing_code_at(branch.from)});
      branch.type = source.type;
    }
    listener({Kind::branch, &thread, branch});
  }
}

}  // namespace lbrsim::replay
