#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <lbrsim/stitcher.hpp>
#include <stdexcept>

#include "base/text/choice.hpp"
#include "base/text/hexadecimal.hpp"
#include "base/text/text.hpp"
#include "replay/process/location_cache.hpp"
#include "replay/resolver.hpp"

namespace lbrsim {
namespace {

// Anything larger is taken for uninitialised memory.
constexpr std::size_t max_struct_bytes = 4096;
constexpr std::size_t max_ring_entries = 4096;
constexpr std::size_t max_chain_words = 16'384;
constexpr std::size_t max_stack_bytes = 16U << 20U;
constexpr std::size_t max_build_id_bytes = 64;

// The structs as they first were. A field that is added does not move these.
constexpr std::size_t first_options_bytes =
    offsetof(lbrsim_options, build_id_cache) + sizeof(const char*);
constexpr std::size_t first_mapping_bytes =
    offsetof(lbrsim_mapping, build_id_size) + sizeof(std::size_t);
constexpr std::size_t first_sample_bytes = offsetof(lbrsim_sample, sp) + sizeof(std::uint64_t);

constexpr std::uint64_t known_sample_flags = LBRSIM_HAS_HW_IDX | LBRSIM_HAS_SP |
                                             LBRSIM_HAS_INTERRUPTED_IP | LBRSIM_HAS_NO_RING |
                                             LBRSIM_IS_ANCHOR;

// The resolver learns from a sample's event what it holds, so there is one of each kind.
constexpr std::uint32_t event_without_index = 0;
constexpr std::uint32_t event_with_index = 1;
constexpr std::uint32_t chain_event = 2;
constexpr std::uint32_t copy_event = 3;
constexpr std::uint32_t anchor_event = 4;

template <typename... Values>
void require(bool condition, fmt::format_string<Values...> message, Values&&... values) {
  if (!condition)
    throw std::invalid_argument(fmt::format(message, std::forward<Values>(values)...));
}

/// A caller's struct, which may be from an older or a newer header, as this header has it.
template <typename Struct>
Struct in_this_version(const Struct& given, std::size_t first_bytes, const char* name) {
  require(given.size >= first_bytes && given.size <= max_struct_bytes,
          "{}.size is {}; set it to sizeof({})", name, given.size, name);
  const Bytes bytes(reinterpret_cast<const std::byte*>(&given), given.size);
  const std::size_t known = std::min(bytes.size(), sizeof(Struct));
  require(std::ranges::all_of(bytes.subspan(known), [](auto byte) { return byte == std::byte{}; }),
          "{} uses a field that lbrsim " LBRSIM_VERSION " does not have", name);
  Struct result{};
  std::memcpy(&result, bytes.data(), known);
  return result;
}

replay::ResolverOptions resolver_options_from(const lbrsim_options& given) {
  const lbrsim_options options = in_this_version(given, first_options_bytes, "lbrsim_options");
  const std::string_view name =
      options.stitcher == nullptr ? replay::stitcher_name::safe : options.stitcher;
  const replay::StitcherDescriptor* stitcher = replay::find_stitcher(name);
  if (stitcher == nullptr) {
    throw std::invalid_argument(
        printable(unknown_choice_message("stitcher", name, replay::stitcher_names())));
  }
  replay::ResolverOptions result{.stitcher = std::string(stitcher->name),
                                 .past_only = true,
                                 .shows_only_calls = true,
                                 .anchor_event = anchor_event};
  require(options.lbr_depth <= max_ring_entries, "lbr_depth is {}, above the limit of {}",
          options.lbr_depth, max_ring_entries);
  require(options.lbr_depth != 0 || !stitcher->needs_ring_depth,
          "the stitcher '{}' needs lbr_depth: 32, or 16 before Skylake", stitcher->name);
  require((options.flags & ~std::uint64_t{LBRSIM_ALLOW_GAPS}) == 0,
          "the options' flags, {:#x}, have a bit that lbrsim " LBRSIM_VERSION " does not know",
          options.flags);
  result.settings = {.allows_gaps = (options.flags & LBRSIM_ALLOW_GAPS) != 0};
  if (options.min_confidence != 0) {
    require(options.min_confidence > 0 && options.min_confidence <= 1,
            "min_confidence is {}, but a chance is above 0 and at most 1", options.min_confidence);
    require(stitcher->takes_min_confidence, "{}",
            replay::why_confidence_is_ignored("min_confidence", {&result.stitcher, 1}));
    result.settings.min_confidence = options.min_confidence;
  }
  if (options.lbr_depth != 0) result.lbr_depth = options.lbr_depth;
  if (options.max_frames != 0) result.max_stack = options.max_frames;
  if (options.symfs != nullptr) result.search.symfs = options.symfs;
  if (options.build_id_cache != nullptr) result.search.build_id_cache = options.build_id_cache;
  return result;
}

perfdata::Metadata call_stack_events() {
  perfdata::Event chained;
  chained.attr.sample_type =
      PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER;
  chained.attr.sample_regs_user = perfdata::register_bit(perfdata::UserRegister::sp);
  perfdata::Event ringed = chained;
  ringed.attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
  ringed.attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK;
  perfdata::Event copied = chained;
  copied.attr.sample_type |= PERF_SAMPLE_STACK_USER;
  copied.attr.exclude_callchain_user = 1;
  perfdata::Metadata metadata{.events = {ringed, ringed, chained, copied, copied}};
  metadata.events[event_with_index].attr.branch_sample_type |= PERF_SAMPLE_BRANCH_HW_INDEX;
  return metadata;
}

void check_array(const void* items, std::size_t count, std::size_t most, const char* name,
                 const char* count_name) {
  require(count <= most, "{} is {}, above the limit of {}", count_name, count, most);
  require(items != nullptr || count == 0, "{} is null, but {} is {}", name, count_name, count);
}

/// Checks all that the sample holds, and returns the event that holds the same.
std::uint32_t event_of(const lbrsim_sample& given) {
  check_array(given.branches, given.branch_count, max_ring_entries, "branches", "branch_count");
  check_array(given.frame_chain, given.frame_chain_count, max_chain_words, "frame_chain",
              "frame_chain_count");
  check_array(given.stack, given.stack_size, max_stack_bytes, "stack", "stack_size");
  require((given.flags & ~known_sample_flags) == 0,
          "the sample's flags, {:#x}, have a bit that lbrsim " LBRSIM_VERSION " does not know",
          given.flags);
  require((given.flags & LBRSIM_HAS_INTERRUPTED_IP) == 0 || given.interrupted_ip != 0,
          "LBRSIM_HAS_INTERRUPTED_IP is set, but interrupted_ip is 0");
  const bool is_anchor = (given.flags & LBRSIM_IS_ANCHOR) != 0;
  if (given.stack != nullptr || given.register_mask != 0 || is_anchor) {
    using enum perfdata::UserRegister;
    const std::uint64_t needed = register_bit(sp) | register_bit(ip);
    require(given.registers != nullptr && (given.register_mask & needed) == needed,
            "a copy of the stack needs registers, with the ip and the stack pointer among them");
    require(given.branch_count == 0 && given.frame_chain_count == 0,
            "a sample with a copy of the stack can have no branches and no frame_chain");
    return is_anchor ? anchor_event : copy_event;
  }
  if ((given.flags & LBRSIM_HAS_NO_RING) == 0)
    return (given.flags & LBRSIM_HAS_HW_IDX) != 0 ? event_with_index : event_without_index;
  require(given.branch_count == 0, "LBRSIM_HAS_NO_RING is set, but branch_count is {}",
          given.branch_count);
  return chain_event;
}

lbrsim_origin public_origin(replay::Origin origin, bool is_leaf) {
  switch (origin) {
    case replay::Origin::callchain:
    case replay::Origin::no_call: return is_leaf ? LBRSIM_ORIGIN_IP : LBRSIM_ORIGIN_FRAME_POINTER;
    case replay::Origin::lbr: return LBRSIM_ORIGIN_LBR;
    case replay::Origin::stitched: return LBRSIM_ORIGIN_STITCHED;
    case replay::Origin::unwound: return LBRSIM_ORIGIN_UNWOUND;
    case replay::Origin::frame_pointer: return LBRSIM_ORIGIN_FRAME_POINTER;
    case replay::Origin::inferred: break;
  }
  return LBRSIM_ORIGIN_INFERRED;
}

/// Keeps the last stack in the form that callers see.
class PublicStack {
 public:
  const lbrsim_stack& describe(const replay::CallStack& stack, replay::Locations& locations) {
    frames_.clear();
    add(stack.frames, locations);
    add(stack.outer_calls, locations);
    pointers_.clear();
    for (const lbrsim_frame& frame : frames_) pointers_.push_back(&frame);
    stack_ = {.frames = pointers_.data(),
              .frame_count = stack.frames.size(),
              .is_complete = locations.reaches_root(stack) ? 1U : 0U,
              .outer_frames = stack.has_gap() ? &pointers_[stack.frames.size()] : nullptr,
              .outer_frame_count = stack.outer_calls.size()};
    return stack_;
  }

 private:
  void add(std::span<const replay::Frame> frames, replay::Locations& locations) {
    for (const replay::Frame& frame : frames) {
      lbrsim_frame& result = frames_.emplace_back(
          places_.get(frame.location, [&] { return place_of(frame.location, locations); }));
      result.address = raw(frame.address);
      result.origin = public_origin(frame.origin, frames_.size() == 1);
      result.is_site_guessed = frame.exact_site ? 0 : 1;
      if (frame.origin == replay::Origin::inferred) result.confidence = frame.confidence / 1000.0;
    }
  }

  lbrsim_frame place_of(replay::LocationId id, replay::Locations& locations) {
    const replay::Location location = locations[id];
    lbrsim_frame place{.file_offset = raw(location.offset),
                       .is_return_address = location.is_return_address ? 1U : 0U};
    if (location.module != nullptr) place.path = kept(location.module->identity().path);
    const replay::Function& function = locations.function_at(id);
    if (function.has_symbol) place.symbol = kept(function.name);
    return place;
  }

  const char* kept(const std::string& text) { return texts_.insert(text).first->c_str(); }

  absl::node_hash_set<std::string> texts_;
  replay::LocationCache<lbrsim_frame> places_;
  std::vector<lbrsim_frame> frames_;
  std::vector<const lbrsim_frame*> pointers_;
  lbrsim_stack stack_{};
};

}  // namespace

struct SampleStitcher::State {
  explicit State(replay::ResolverOptions options) : resolver(metadata, std::move(options)) {}

  /// The head of a record. The resolver will know the thread from then on.
  perfdata::Stamp stamp(std::uint32_t pid, std::uint32_t tid) {
    live_threads[pid].insert(tid);
    return {.pid = pid, .tid = tid};
  }

  perfdata::Metadata metadata = call_stack_events();
  replay::Resolver resolver;
  absl::flat_hash_map<std::uint32_t, absl::flat_hash_set<std::uint32_t>> live_threads;  // by pid
  std::vector<perfdata::Branch> ring;
  std::vector<std::uint64_t> callchain;
  PublicStack stack;
};

SampleStitcher::SampleStitcher() : SampleStitcher({.size = sizeof(lbrsim_options)}) {}
SampleStitcher::SampleStitcher(const lbrsim_options& options)
    : state_(std::make_unique<State>(resolver_options_from(options))) {}
SampleStitcher::SampleStitcher(SampleStitcher&& other) noexcept = default;
SampleStitcher& SampleStitcher::operator=(SampleStitcher&& other) noexcept = default;
SampleStitcher::~SampleStitcher() = default;

void SampleStitcher::map(const lbrsim_mapping& mapping) {
  const lbrsim_mapping given = in_this_version(mapping, first_mapping_bytes, "lbrsim_mapping");
  if (given.path == nullptr) throw std::invalid_argument("the mapping's path is null");
  require(given.length != 0, "the mapping's length is 0");
  require(given.build_id_size <= max_build_id_bytes, "build_id_size is {}, above the limit of {}",
          given.build_id_size, max_build_id_bytes);
  require(given.build_id != nullptr || given.build_id_size == 0,
          "build_id is null, but build_id_size is {}", given.build_id_size);
  perfdata::Mmap record{state_->stamp(given.pid, given.tid)};
  record.start = given.start;
  record.length = given.length;
  record.file_offset = given.file_offset;
  record.path = given.path;
  record.build_id = hexadecimal_of(std::as_bytes(std::span(given.build_id, given.build_id_size)));
  // The processes of this machine have the vDSO that we have.
  if (record.path == "[vdso]" && record.build_id.empty() &&
      state_->resolver.options().search.symfs.empty()) {
    if (const auto vdso = binary::ElfFile::own_vdso()) record.build_id = vdso->build_id();
  }
  state_->resolver.consume(record);
}

void SampleStitcher::fork(std::uint32_t parent_pid, std::uint32_t parent_tid, std::uint32_t pid,
                          std::uint32_t tid) {
  require(tid != parent_tid, "thread {} cannot be its own parent", tid);
  state_->stamp(parent_pid, parent_tid);
  state_->resolver.consume(perfdata::Fork{state_->stamp(pid, tid), parent_pid, parent_tid});
}

void SampleStitcher::exec(std::uint32_t pid) {
  // Whichever thread called exec, it goes on as the process's first.
  state_->resolver.consume(perfdata::Comm{state_->stamp(pid, pid), "", true});
}

void SampleStitcher::exit_thread(std::uint32_t pid, std::uint32_t tid) {
  const auto process = state_->live_threads.find(pid);
  if (process == state_->live_threads.end() || process->second.erase(tid) == 0) return;
  if (process->second.empty()) state_->live_threads.erase(process);
  state_->resolver.consume(perfdata::Exit{{.pid = pid, .tid = tid}});
}

void SampleStitcher::exit_process(std::uint32_t pid) {
  exec(pid);
  const auto threads = state_->live_threads.extract(pid);
  for (const std::uint32_t tid : threads.mapped())
    state_->resolver.consume(perfdata::Exit{{.pid = pid, .tid = tid}});
}

const lbrsim_stack& SampleStitcher::stitch(const lbrsim_sample& sample) {
  const lbrsim_sample given = in_this_version(sample, first_sample_bytes, "lbrsim_sample");
  const std::uint32_t event = event_of(given);
  state_->ring.clear();
  for (const lbrsim_branch& entry : std::span(given.branches, given.branch_count))
    state_->ring.push_back({entry.from, entry.to, entry.flags});

  perfdata::Sample taken{state_->stamp(given.pid, given.tid)};
  taken.event = event;
  taken.ip = given.ip;
  taken.branches = state_->ring;
  taken.hw_index = given.hw_idx;
  taken.exact_ip = (given.flags & LBRSIM_HAS_INTERRUPTED_IP) != 0;
  if (event >= copy_event) {
    taken.register_mask = given.register_mask;
    taken.registers = {given.registers,
                       static_cast<std::size_t>(std::popcount(given.register_mask))};
    taken.stack = {static_cast<const std::byte*>(given.stack), given.stack_size};
  } else {
    if ((given.flags & LBRSIM_HAS_SP) != 0) {
      taken.register_mask = perfdata::register_bit(perfdata::UserRegister::sp);
      taken.registers = {&given.sp, 1};
    }
    std::vector<std::uint64_t>& words = state_->callchain;
    words = {PERF_CONTEXT_USER, taken.exact_ip ? given.interrupted_ip : given.ip};
    for (const std::uint64_t word : std::span(given.frame_chain, given.frame_chain_count)) {
      if (word >= PERF_CONTEXT_MAX) break;
      words.push_back(word);
    }
    taken.callchain = words;
  }
  const perfdata::Record record = taken;
  replay::Resolver& resolver = state_->resolver;
  return state_->stack.describe(resolver.consume(record)->stack, resolver.locations());
}

std::string SampleStitcher::warnings() {
  std::string text;
  for (const std::string& line : state_->resolver.warnings()) text += printable(line) + '\n';
  return text;
}

}  // namespace lbrsim
