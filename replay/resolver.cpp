#include "replay/resolver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/text/text.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

bool is_context_marker(std::uint64_t word) { return word >= PERF_CONTEXT_MAX; }

bool is_anchor(const perfdata::Event& event, const perfdata::Metadata& metadata) {
  const auto is_cheaper = [&](const perfdata::Event& other) {
    const bool is_dummy =
        other.attr.type == PERF_TYPE_SOFTWARE && other.attr.config == PERF_COUNT_SW_DUMMY;
    return !is_dummy && other.samples(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK) &&
           (!has_only_stack_copies(other) ||
            other.attr.sample_stack_user < event.attr.sample_stack_user);
  };
  return has_only_stack_copies(event) && std::ranges::any_of(metadata.events, is_cheaper);
}

/// Whether the interrupt found the thread elsewhere than at the sample's ip, for all that is known.
bool has_moved_on(const perfdata::Sample& sample, std::size_t user_marker) {
  return !sample.in_kernel && (user_marker + 1 >= sample.callchain.size() ||
                               sample.callchain[user_marker + 1] != sample.ip);
}

std::string why_perf_would_not_stitch(const perfdata::Metadata& metadata) {
  if (metadata.is_pipe) return "perf 6.1 never stitches a pipe";
  if (!metadata.pmu_capabilities.contains("cpu") && metadata.is_hybrid()) {
    return "perf 6.1 never stitches a hybrid CPU's capture";
  }
  if (std::ranges::any_of(metadata.events, has_only_stack_copies))
    return "perf 6.1 never stitches a capture with stack copies";
  return "";
}

}  // namespace

bool has_only_stack_copies(const perfdata::Event& event) {
  return event.samples(PERF_SAMPLE_STACK_USER) && event.attr.exclude_callchain_user != 0 &&
         !event.has_lbr_call_stack();
}

Resolver::Resolver(const perfdata::Metadata& metadata, ResolverOptions options)
    : metadata_(&metadata),
      options_(std::move(options)),
      modules_(metadata, options_.search, options_.imitate_perf),
      stitcher_(make_stitcher(options_.stitcher, locations_, options_.explanation)),
      threads_(locations_, [this](ThreadSerial thread) { stitcher_->forget(thread); }),
      drops_sampled_call_(options_.stitcher_traits().drops_sampled_call && !options_.imitate_perf &&
                          !options_.keeps_sampled_call) {
  options_.settings.has_clone3 = metadata.has_clone3();
  stitcher_->configure(options_.settings);
  if (options_.imitate_perf && options_.stitcher_traits().is_perfs_rule) {
    perf_obstacle_ = why_perf_would_not_stitch(metadata);
    if (!perf_obstacle_.empty()) stitcher_ = make_stitcher(stitcher_name::none, locations_);
  }
}

const ResolvedSample* Resolver::consume(const perfdata::Record& record) {
  if (const auto* sample = std::get_if<perfdata::Sample>(&record)) {
    resolve(*sample);
    return &resolved_;
  }
  ++mappings_version_;
  modules_.follow_kernel(record, kernel_);
  if (const auto* lost = std::get_if<perfdata::Lost>(&record)) lost_ += lost->count;
  // perf keeps the old program's mappings through an exec, and names stale ring entries by them.
  threads_.follow(record, modules_, options_.imitate_perf);
  return nullptr;
}

void Resolver::learn(const std::function<const perfdata::Record*()>& next_record) {
  is_learning_ = true;
  while (const perfdata::Record* record = next_record()) consume(*record);
  is_learning_ = false;
  threads_.clear();
  kernel_ = MemoryMap(locations_);
  lost_ = 0;
}

Frame Resolver::frame_at(std::uint64_t address, bool in_kernel, bool is_return_address) {
  MemoryMap& memory = in_kernel ? kernel_ : resolved_.thread->memory();
  return {Address{address}, memory.locate(Address{address}, is_return_address)};
}

LocationId Resolver::locate(Address address) {
  const LocationId in_user_space = resolved_.thread->memory().locate(address);
  return locations_[in_user_space].module != nullptr ? in_user_space : kernel_.locate(address);
}

FileOffset Resolver::offset_in_file(LocationId place) const {
  const Location& location = locations_[place];
  if (location.module == nullptr || !location.module->is_kernel()) return location.offset;
  const binary::Mapping* mapping = kernel_.space().find(Address{raw(location.offset)});
  return mapping == nullptr ? location.offset : location.offset - raw(mapping->start);
}

const Resolver::EventTraits& Resolver::traits_of(std::uint32_t event) {
  while (event_traits_.size() <= event) {
    const perfdata::Event& next = metadata_->events[event_traits_.size()];
    event_traits_.push_back({options_.lbr_depth ? options_.lbr_depth : metadata_->lbr_depth(next),
                             is_anchor(next, *metadata_)});
  }
  return event_traits_[event];
}

void Resolver::resolve(const perfdata::Sample& sample) {
  resolved_.sample = &sample;
  resolved_.event = &metadata_->events[sample.event];
  resolved_.is_anchor = traits_of(sample.event).is_anchor;
  resolved_.thread = &threads_.find(sample.pid, sample.tid);
  resolved_.leaf = frame_at(sample.ip, sample.in_kernel);
  CallStack& stack = resolved_.stack;
  stack.frames.clear();
  stack.outer_calls.clear();
  stack.kernel_frames = 0;
  resolved_.is_shortened = false;

  // perf applies its limit to the callchain's words, but not to the frames from the LBR.
  const std::size_t limit =
      options_.max_stack.value_or(options_.imitate_perf ? perf_max_stack : unlimited);
  const auto searched = sample.callchain.first(
      std::min(sample.callchain.size(), options_.imitate_perf ? limit : unlimited));
  const auto user_marker = std::ranges::find(searched, PERF_CONTEXT_USER);
  // perf needs the marker. Without one, a sample in user space still has its ring to go by.
  const bool has_user_part =
      user_marker != searched.end() || (!options_.imitate_perf && !sample.in_kernel);
  if (resolved_.event->has_lbr_call_stack() && has_user_part) {
    add_lbr_stack(sample, user_marker == searched.end()
                              ? 0
                              : static_cast<std::size_t>(user_marker - searched.begin()));
    if (!options_.imitate_perf && stack.frames.size() + stack.outer_calls.size() > limit) {
      stack.frames.resize(std::min(stack.frames.size(), limit));
      stack.outer_calls.clear();
      resolved_.is_shortened = true;
    }
  } else {
    modules_.check_files(sample, *resolved_.thread->process);
    add_whole_callchain(sample.callchain, limit);
  }
  if (stack.frames.empty() && !(options_.imitate_perf && resolved_.has_stack())) {
    stack.frames.push_back(resolved_.leaf);
    stack.kernel_frames = sample.in_kernel ? 1 : 0;
  }
  stack.kernel_frames = std::min(stack.kernel_frames, stack.frames.size());
}

void Resolver::add_callchain(std::span<const std::uint64_t> words, std::size_t max_frames) {
  CallStack& stack = resolved_.stack;
  bool in_kernel = false;
  bool is_first_of_context = true;
  for (const std::uint64_t word : words) {
    if (stack.frames.size() >= max_frames) break;
    if (is_context_marker(word)) {
      in_kernel = word != PERF_CONTEXT_USER;
      is_first_of_context = true;
      continue;
    }
    stack.frames.push_back(
        frame_at(word, in_kernel, !is_first_of_context && !options_.imitate_perf));
    if (in_kernel) stack.kernel_frames = stack.frames.size();
    is_first_of_context = false;
  }
}

void Resolver::add_whole_callchain(std::span<const std::uint64_t> words, std::size_t max_frames) {
  const auto gap = std::ranges::search(words, gap_words);
  add_callchain({words.begin(), gap.begin()}, max_frames);
  CallStack& stack = resolved_.stack;
  const std::span outer(gap.end(), words.end());
  if (!options_.settings.allows_gaps || stack.user_frames().empty() ||
      stack.frames.size() + outer.size() > max_frames)
    return;
  for (const std::uint64_t word : outer)
    stack.outer_calls.push_back(frame_at(word, false, !options_.imitate_perf));
}

RingSample Resolver::ring_of(const perfdata::Sample& sample, std::size_t user_marker) {
  RingSample ring{.thread = *resolved_.thread,
                  .time = sample.time,
                  .entries = sample.branches,
                  .ring_depth = traits_of(sample.event).ring_depth};
  if (resolved_.event->branch_option(PERF_SAMPLE_BRANCH_HW_INDEX) && !options_.withholds_hw_index)
    ring.hw_index = sample.hw_index;
  if (const auto value = sample.user_register(perfdata::UserRegister::sp);
      value && !options_.withholds_stack_pointer)
    ring.stack_pointer = Address{*value};
  if (sample.exact_ip && has_moved_on(sample, user_marker) &&
      user_marker + 1 < sample.callchain.size())
    ring.interrupted_ip = Address{sample.callchain[user_marker + 1]};
  if (!drops_sampled_call_ || !sample.exact_ip) return ring;
  // A PEBS record has the state after its instruction, so a sampled call is in the ring already.
  // Where no thread ever moves on, it has yet to run, and such an entry is a recursion's last
  // level.
  bool& is_late = event_traits_[sample.event].has_late_state;
  is_late = is_late || has_moved_on(sample, user_marker);
  if (!is_late || ring.entries.empty() || ring.entries.front().from != sample.ip) return ring;
  ring.entries = ring.entries.subspan(1);
  if (ring.hw_index && ring.ring_depth && *ring.hw_index < *ring.ring_depth)
    ring.hw_index = (*ring.hw_index == 0 ? *ring.ring_depth : *ring.hw_index) - 1;
  return ring;
}

void Resolver::add_lbr_stack(const perfdata::Sample& sample, std::size_t user_marker) {
  CallStack& stack = resolved_.stack;
  add_callchain(sample.callchain.first(user_marker), unlimited);
  // perf 6.1 takes the newest call's target for the leaf, even from an empty ring.
  std::uint64_t leaf = sample.first_target_slot;
  if (!options_.imitate_perf) {
    const bool ip_follows = sample.in_kernel && user_marker + 1 < sample.callchain.size();
    leaf = ip_follows ? sample.callchain[user_marker + 1] : sample.ip;
  }
  stack.kernel_frames = stack.frames.size();
  stack.frames.push_back(frame_at(leaf, false));
  MemoryMap& memory = resolved_.thread->memory();
  const RingSample ring = ring_of(sample, user_marker);
  stack.frames.resize(stack.frames.size() + ring.entries.size());
  std::ranges::transform(ring.entries, std::span(stack.frames).last(ring.entries.size()).begin(),
                         [&](const perfdata::Branch& entry) {
                           return Frame{Address{entry.from}, memory.locate(Address{entry.from}),
                                        Origin::lbr};
                         });
  modules_.check_files(sample, *resolved_.thread->process);

  if (is_learning_) {
    stitcher_->learn(ring, stack);
  } else {
    stitcher_->stitch(ring, stack);
  }
}

std::vector<std::string> Resolver::warnings(std::string_view advice_on_symbols) {
  std::vector<std::string> lines;
  if (!perf_obstacle_.empty())
    lines.push_back("not stitched: " + perf_obstacle_ + "; leave out --compat");
  for (const std::string& reason : stitcher_->obstacles())
    lines.push_back("not stitched: " + reason);
  if (metadata_->is_system_wide() && metadata_->has_lbr_call_stacks()) {
    lines.emplace_back(
        "the capture is system-wide: Linux before March 2025 empties the LBR at each context "
        "switch, which cuts the stacks. Record a command or a process instead");
  }
  if (std::ranges::count(metadata_->command_line, perfdata::made_up_timing_word) > 0) {
    lines.emplace_back(
        "the cycles and predictions are not real: a traced program has at most one cycle for each "
        "instruction, and no misprediction");
  }
  if (lost_ > 0) lines.push_back("the recording lost " + counted(lost_, "sample"));
  const auto needs_unwinding = [&](const perfdata::Event& event) {
    return has_only_stack_copies(event) && !is_anchor(event, *metadata_);
  };
  if (std::ranges::any_of(metadata_->events, needs_unwinding)) {
    lines.emplace_back(no_unwinding_warning);
  }
  std::ranges::move(modules_.warnings(), std::back_inserter(lines));
  std::vector<std::string> missing;
  for (binary::Module* module : modules_.needed()) {
    if (module->is_mismatched()) {
      lines.push_back(module->identity().path + ": " + module->problem());
    } else if (!module->problem().empty()) {
      missing.push_back(module->identity().path);
    }
  }
  if (!missing.empty()) {
    lines.push_back(
        fmt::format("no symbols for {}{}{}{}", missing[0],
                    missing.size() > 1 ? fmt::format(" and {} more", missing.size() - 1) : "",
                    advice_on_symbols.empty() ? "" : "; ", advice_on_symbols));
  }
  return lines;
}

}  // namespace lbrsim::replay
