#include "replay/resolver.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.hpp"

namespace lbrsim::replay {
namespace {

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

bool is_anchor(const perfdata::Event& event, const perfdata::Metadata& metadata) {
  const auto is_cheaper = [&](const perfdata::Event& other) {
    return !other.is_dummy() && other.samples(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK) &&
           (!has_only_stack_copies(other) ||
            other.attr.sample_stack_user < event.attr.sample_stack_user);
  };
  return has_only_stack_copies(event) && std::ranges::any_of(metadata.events, is_cheaper);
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
  lost_ = anchor_count_ = 0;
  last_call_counts_.clear();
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
  const auto has_heights = [&](const perfdata::Event& other) {
    return !is_anchor(other, *metadata_) && other.records_stack_pointer();
  };
  while (event_traits_.size() <= event) {
    const perfdata::Event& next = metadata_->events[event_traits_.size()];
    event_traits_.push_back(
        {options_.lbr_depth ? options_.lbr_depth : metadata_->lbr_depth(next),
         options_.anchor_event ? *options_.anchor_event == event_traits_.size()
                               : is_anchor(next, *metadata_),
         !options_.withholds_stack_pointer && std::ranges::any_of(metadata_->events, has_heights)});
  }
  return event_traits_[event];
}

std::vector<std::string> Resolver::warnings(std::string_view advice_on_symbols) {
  std::vector<std::string> lines;
  if (!perf_obstacle_.empty())
    lines.push_back("not stitched: " + perf_obstacle_ + "; leave out --compat");
  for (const std::string& reason : stitcher_->obstacles())
    lines.push_back("not stitched: " + reason);
  if (auto doubt = options_.checks_stitcher ? stitcher_->check_itself() : std::nullopt)
    lines.push_back(std::move(*doubt));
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
