#include "replay/export/inject.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text/text.hpp"
#include "perfdata/write/record_encoder.hpp"
#include "perfdata/write/writer.hpp"
#include "replay/capture/requirements.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::uint64_t records_per_round = 2048;

bool is_rewritten(const perfdata::Event& event, const ResolverOptions& options) {
  return event.has_lbr_call_stack() || has_only_stack_copies(event) ||
         (event.samples(PERF_SAMPLE_CALLCHAIN) && options.gathers_evidence());
}

perfdata::Metadata with_callchains(perfdata::Metadata metadata, const ResolverOptions& options) {
  for (perfdata::Event& event : metadata.events) {
    if (!is_rewritten(event, options)) continue;
    perf_event_attr& attr = event.attr;
    // perf would unwind a copy again, and show each call twice.
    if (has_only_stack_copies(event)) {
      attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER};
      attr.sample_regs_user = attr.sample_stack_user = 0;
    }
    if (event.has_lbr_call_stack()) {
      attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_BRANCH_STACK};
      attr.branch_sample_type = 0;
    }
    attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr.exclude_callchain_user = 0;
  }
  metadata.branch_mode = metadata.has_plain_branches();
  metadata.forget_storage();
  return metadata;
}

/// One record serves every process, and unlike a mapping it needs no file for its symbol.
void name_the_gap(perfdata::Writer& writer) {
  ByteWriter record;
  perfdata::encode_kernel_symbol(raw(gap_address), gap_name, writer.metadata().events.front(),
                                 record);
  writer.write_stored(record.bytes());
}

class SampleRewriter {
 public:
  explicit SampleRewriter(Locations& locations) : locations_(&locations) {}

  Bytes rewrite(const ResolvedSample& resolved, Bytes stored) {
    const perfdata::SampleLayout& layout = resolved.sample->layout;
    const Bytes before = stored.first(layout.callchain);
    const Bytes between = stored
                              .first(resolved.event->has_lbr_call_stack() ? layout.branch_stack
                                                                          : layout.user_registers)
                              .subspan(layout.raw_data);
    const Bytes after = stored.subspan(
        has_only_stack_copies(*resolved.event) ? layout.after_stack_copy : layout.user_registers);
    collect_words(resolved.stack);
    const std::size_t room =
        (perfdata::max_record_bytes - before.size() - between.size() - after.size()) /
            sizeof(std::uint64_t) -
        1;
    const std::size_t inner_words = words_.size();
    add_outer_words(resolved.stack);
    if (words_.size() > room) {
      ++cut_count_;
      // The outer calls count from the root, and mean nothing without it.
      words_.resize(std::min(inner_words, room));
    }
    record_.clear();
    record_.append(before);
    record_.u64(words_.size());
    record_.append(std::as_bytes(std::span(words_)));
    record_.append(between);
    record_.append(after);
    perfdata::end_record(record_);
    return record_.bytes();
  }

  std::uint64_t cut_count() const { return cut_count_; }

 private:
  std::uint64_t word_for(const Frame& frame) {
    if (!frame.exact_site) return locations_->stand_in_for(frame.location, raw(frame.address));
    if (frame.origin == Origin::callchain || frame.origin == Origin::no_call ||
        (*locations_)[frame.location].is_return_address)
      return raw(frame.address);
    // A callchain holds return addresses. Without the code, one byte into the call serves a viewer
    // as well, since it steps back by one or not at all.
    return raw(frame.address) + std::max(locations_->instruction_length(frame.location), 1U);
  }

  void collect_words(const CallStack& stack) {
    words_.clear();
    for (std::size_t position = 0; position < stack.frames.size(); ++position) {
      if (position == 0 && stack.kernel_frames > 0) words_.push_back(PERF_CONTEXT_KERNEL);
      if (position == stack.kernel_frames) words_.push_back(PERF_CONTEXT_USER);
      words_.push_back(word_for(stack.frames[position]));
    }
  }

  void add_outer_words(const CallStack& stack) {
    if (!stack.has_gap()) return;
    words_.insert(words_.end(), gap_words.begin(), gap_words.end());
    for (const Frame& frame : stack.outer_calls) words_.push_back(word_for(frame));
  }

  Locations* locations_;
  std::vector<std::uint64_t> words_;
  ByteWriter record_;
  std::uint64_t cut_count_ = 0;
};

}  // namespace

std::vector<std::string> inject_callchains(Replay& replay, const std::string& output) {
  const perfdata::Metadata& metadata = replay.reader().metadata();
  const ResolverOptions& options = replay.resolver().options();
  require_samples(metadata, replay.reader().name());
  if (std::ranges::none_of(metadata.events,
                           [&](const auto& event) { return is_rewritten(event, options); })) {
    throw InputError::in_file(replay.reader().name(),
                              "has no LBR call stacks or stack copies to turn into callchains; "
                              "record it with --call-graph lbr or dwarf");
  }
  const std::size_t early_build_ids = metadata.build_ids.size();
  perfdata::Writer writer(output, with_callchains(metadata, options));
  if (options.gathers_evidence() && options.settings.allows_gaps) name_the_gap(writer);
  SampleRewriter rewriter(replay.locations());
  for (std::uint64_t count = 1;; ++count) {
    const auto [record, sample] = replay.next_record();
    if (record == nullptr) break;
    const Bytes stored = replay.reader().stored_bytes();
    writer.write_stored(sample != nullptr && is_rewritten(*sample->event, options)
                            ? rewriter.rewrite(*sample, stored)
                            : stored);
    if (count % records_per_round == 0) writer.end_round();
  }
  for (const auto& entry : std::span(metadata.build_ids).subspan(early_build_ids))
    writer.add_build_id(entry);
  writer.finish();

  std::vector<std::string> warnings;
  if (rewriter.cut_count() > 0) {
    warnings.push_back(fmt::format("a record holds only about 8,000 frames, which cut {} short",
                                   counted(rewriter.cut_count(), "stack")));
  }
  if (replay.reader().statistics().trace_bytes > 0)
    warnings.emplace_back("the Intel PT or BTS trace was not copied");
  return warnings;
}

}  // namespace lbrsim::replay
