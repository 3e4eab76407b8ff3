#include "replay/script/jsonl_writer.hpp"

#include <fmt/compile.h>

#include <iterator>

#include "base/text/text.hpp"

namespace lbrsim::replay {

const std::string& JsonLinesWriter::symbol_of(const Frame& frame) {
  return symbols_.get(frame.location, [&] {
    const Function& function = locations_->function_at(frame.location);
    return json_string(function.has_symbol ? function.name : "[unknown]");
  });
}

std::string_view JsonLinesWriter::format(const ResolvedSample& sample, std::span<const Frame> calls,
                                         bool complete) {
  text_.clear();
  const auto out = std::back_inserter(text_);
  fmt::format_to(
      out,
      R"({{"pid": {}, "tid": {}, "time": {}, "ip": "{:#x}", "symbol": {}, "complete": {}, "calls": [)",
      static_cast<std::int32_t>(sample.sample->pid), static_cast<std::int32_t>(sample.sample->tid),
      sample.sample->time, raw(sample.leaf.address), symbol_of(sample.leaf), complete);
  for (const Frame& call : calls) {
    fmt::format_to(out, FMT_COMPILE(R"({}{{"from": "{:#x}", "symbol": {}, "origin": "{}")"),
                   &call == calls.data() ? "" : ", ", raw(call.address), symbol_of(call),
                   name_of(call.origin));
    if (call.origin == Origin::inferred)
      fmt::format_to(out, R"(, "confidence": {:.3f})", call.confidence / 1000.0);
    text_ += '}';
  }
  text_ += "]}\n";
  return text_;
}

}  // namespace lbrsim::replay
