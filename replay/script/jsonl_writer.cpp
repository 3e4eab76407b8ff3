#include "replay/script/jsonl_writer.hpp"

#include "base/text/text.hpp"

namespace lbrsim::replay {

const std::string& JsonLinesWriter::symbol_of(const Frame& frame) {
  return symbols_.get(frame.location, [&] {
    const Function& function = locations_->function_at(frame.location);
    return json_string(function.has_symbol ? function.name : "[unknown]");
  });
}

std::string_view JsonLinesWriter::format(const ResolvedSample& sample, std::span<const Frame> calls,
                                         bool complete, std::span<const Frame> outer_calls) {
  json_.open_object()
      .add("pid", static_cast<std::int32_t>(sample.sample->pid))
      .add("tid", static_cast<std::int32_t>(sample.sample->tid))
      .add("time", sample.sample->time)
      .add("ip", JsonAddress{raw(sample.leaf.address)})
      .add("symbol", JsonQuoted{symbol_of(sample.leaf)})
      .add("complete", complete);
  if (sample.is_anchor) json_.add("anchor", true);
  add_calls("calls", calls);
  if (!outer_calls.empty()) add_calls("outer_calls", outer_calls);
  return json_.finish();
}

void JsonLinesWriter::add_calls(std::string_view key, std::span<const Frame> calls) {
  json_.add_objects(key, calls, [&](const Frame& call) {
    json_.add("from", JsonAddress{raw(call.address)})
        .add("symbol", JsonQuoted{symbol_of(call)})
        .add("origin", JsonName{name_of(call.origin)});
    if (call.origin == Origin::inferred)
      json_.add("confidence", JsonRounded{call.confidence / 1000.0, 3});
    if (!call.exact_site) json_.add("exact_site", false);
  });
}

}  // namespace lbrsim::replay
