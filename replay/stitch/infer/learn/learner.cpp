#include "replay/stitch/infer/learn/learner.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "replay/process/threads.hpp"
#include "replay/stitch/infer/read/stack_references.hpp"

namespace lbrsim::replay::infer {
namespace {

/// Learning afresh whenever the samples have grown by this part keeps the time linear.
constexpr std::uint32_t growth_divisor = 5;
/// A thread's mappings are listed again when they have grown by this part.
constexpr std::size_t relisting_divisor = 32;
constexpr std::size_t most_mapped_modules = 256;
/// Of the libraries that no sample touches, this much is scanned.
constexpr std::size_t most_unseen_bytes = 12 << 20;
constexpr std::size_t most_entries = 4096;
constexpr std::size_t most_steps = 16'384;
constexpr std::uint32_t early_samples = 64;
/// In a program that can switch stacks.
constexpr double same_stack_chance = 0.5;
/// Sets the names of workers' stacks apart from those of first threads, which go by their image.
constexpr std::uint64_t worker_bit = std::uint64_t{1} << 63U;

bool is_code_file(const binary::Mapping& mapping) {
  const binary::Module* module = mapping.module;
  return mapping.is_executable && module != nullptr &&
         module->identity().kind == binary::ModuleIdentity::Kind::file &&
         !module->identity().path.starts_with('[');
}

}  // namespace

Knowledge ProgramModel::knowledge() const {
  return {&evidence,
          &graph,
          std::lerp(1, same_stack_chance, program.has_unknown_code ? 1 : switching),
          is_disturbed,
          switching == 1,
          stale.broken_share()};
}

ProgramModel& Learner::model_for(const Thread& thread) {
  binary::Module* executable = nullptr;
  for (const auto& [start, mapping] : thread.memory().space().by_start()) {
    if (!is_code_file(mapping) || mapping.module->short_name().find(".so") != std::string::npos)
      continue;
    if (mapping.module->code() != nullptr && raw(mapping.module->code()->entry()) == 0) continue;
    executable = mapping.module;
    break;
  }
  ProgramModel*& model = models_by_program_[{executable, thread.is_worker}];
  if (model == nullptr) {
    model = &models_.emplace_back(*code_, entries_, *parameters_);
    model->program.is_of_workers = thread.is_worker;
    model->program.has_clone3 = has_clone3_;
    model->modules = {executable};
  }
  return *model;
}

std::uint32_t Learner::track_of(const Thread& thread) {
  const std::uint64_t image = thread.process->image;
  const auto [entry, is_new] = tracks_by_thread_.try_emplace(thread.serial);
  if (!is_new && tracks_[entry->second].name.image == image) return entry->second;
  const std::uint64_t stack = thread.is_worker ? worker_bit | index(thread.serial) : image;
  const Track track{&model_for(thread), {stack, image}};
  if (free_tracks_.empty()) {
    entry->second = static_cast<std::uint32_t>(tracks_.size());
    tracks_.push_back(track);
  } else {
    tracks_[entry->second = free_tracks_.back()] = track;
    free_tracks_.pop_back();
  }
  return entry->second;
}

std::optional<std::uint32_t> Learner::end_track(ThreadSerial thread) {
  const auto ended = tracks_by_thread_.extract(thread);
  if (!ended) return std::nullopt;
  const Track& track = tracks_[ended.mapped()];
  if ((track.name.stack & worker_bit) != 0) track.model->origins.forget(track.name.stack);
  free_tracks_.push_back(ended.mapped());
  return ended.mapped();
}

MainSpan::Sides Learner::sides_of(std::uint32_t track, std::size_t sample) const {
  return tracks_[track].in_main.sides_of(static_cast<std::uint32_t>(sample));
}

void Learner::note_module(ProgramModel& model, LocationId location) {
  binary::Module* module = (*locations_)[location].module;
  if (std::ranges::find(model.modules, module) == model.modules.end())
    model.modules.push_back(module);
}

// The lost frames may be in a library that no ring shows, as the C library's mostly are.
void Learner::note_mapped_modules(Track& track, const MemoryMap& memory) {
  const auto& mappings = memory.space().by_start();
  if (mappings.size() <= track.mapping_count + track.mapping_count / relisting_divisor) return;
  track.mapping_count = mappings.size();
  std::vector<binary::Module*>& mapped = track.model->mapped_modules;
  for (const auto& [start, mapping] : mappings) {
    if (mapped.size() < most_mapped_modules && is_code_file(mapping) &&
        std::ranges::find(mapped, mapping.module) == mapped.end())
      mapped.push_back(mapping.module);
  }
}

std::vector<binary::Module*> ProgramModel::modules_to_scan() const {
  std::vector<binary::Module*> chosen = modules;
  std::vector<std::pair<std::size_t, binary::Module*>> unseen;
  for (binary::Module* module : mapped_modules) {
    if (std::ranges::find(modules, module) == modules.end() && module->code() != nullptr)
      unseen.emplace_back(module->code()->content().size(), module);
  }
  // The runtimes that start threads come first.
  std::ranges::stable_sort(unseen, {}, [](const auto& pair) {
    const std::string name = pair.second->short_name();
    return std::pair(name.starts_with("libc.") || name.starts_with("libstdc++") ? 0 : pair.first,
                     name);
  });
  std::size_t bytes = 0;
  for (const auto& [size, module] : unseen) {
    bytes += size;
    if (bytes <= most_unseen_bytes) chosen.push_back(module);
  }
  return chosen;
}

Observation Learner::observe(const RingSample& sample, const CallStack& stack, Sights& sights) {
  MemoryMap& memory = sample.thread.memory();
  const LocationId leaf = stack.user_frames().front().location;
  Observation seen{sample.stack_pointer.value_or(Address{}), leaf,
                   sample.interrupted_ip ? memory.locate(*sample.interrupted_ip) : leaf,
                   track_of(sample.thread)};
  if (sample.ring_depth && sample.hw_index && *sample.hw_index < *sample.ring_depth &&
      *sample.ring_depth <= most_entries) {
    seen.slot = static_cast<std::uint16_t>(*sample.hw_index);
    seen.ring_depth = static_cast<std::uint16_t>(*sample.ring_depth);
    // Architectural LBR has no slots, and may give 0 for each.
    have_slots_moved_ = have_slots_moved_ || seen.slot != 0;
  }
  ProgramModel& model = model_of(seen.track);
  note_mapped_modules(tracks_[seen.track], memory);
  note_module(model, leaf);
  const binary::Module* last_module = (*locations_)[leaf].module;
  const auto calls = stack.calls();
  for (std::size_t number = 0; number < std::min(sample.entries.size(), most_entries); ++number) {
    const LocationId site = calls[number].location;
    sights.entries.push_back(
        entries_.intern(site, memory.locate(Address{sample.entries[number].to})));
    const binary::Module* module = (*locations_)[site].module;
    if (std::exchange(last_module, module) != module) note_module(model, site);
  }
  observe_walk(sample, stack, seen, sights.steps);
  seen.reference_count = append_references(sample, sights.references);
  return seen;
}

void Learner::observe_walk(const RingSample& sample, const CallStack& stack, Observation& seen,
                           std::vector<Step>& steps) {
  seen.source = sample.source;
  seen.is_anchor = sample.is_anchor;
  seen.is_precise = sample.is_precise;
  seen.copy_bytes = static_cast<std::uint16_t>(std::min(sample.copy_bytes, 0xffffU));
  const std::size_t start = steps.size();
  steps.push_back({seen.interrupted});
  MemoryMap& memory = sample.thread.memory();
  for (const std::uint64_t word : sample.frame_chain | std::views::take(most_steps)) {
    // Most chains beside a ring are junk from the start.
    const binary::Mapping* mapping = memory.space().find(Address{word});
    if (mapping == nullptr || !mapping->is_executable) break;
    steps.push_back({memory.locate(Address{word}, true)});
  }
  Address bottom = seen.stack_pointer;
  for (std::size_t number = 0; number < std::min(sample.unwound.size(), most_steps); ++number) {
    const binary::UnwoundFrame& frame = sample.unwound[number];
    // What a coroutine returns to is no caller.
    if (frame.kind == binary::UnwoundFrame::Kind::planted && &frame == &sample.unwound.back())
      break;
    if (number > 0) steps.push_back({stack.user_frames()[number].location});
    if (raw(bottom) != 0 && frame.top > bottom && frame.top - bottom < CodeFacts::unknown_size)
      steps.back().frame_bytes = static_cast<std::uint32_t>(frame.top - bottom);
    bottom = frame.top;
    if (number == 0) seen.doubts_first_step = frame.is_left_by_guess;
    if (frame.kind == binary::UnwoundFrame::Kind::interrupted)
      seen.resumed_step = static_cast<std::uint16_t>(number);
  }
  if (sample.source == StackSource::ring && steps.size() == start + 1) steps.pop_back();
  seen.walk_size = static_cast<std::uint16_t>(steps.size() - start);
  if (sample.source == StackSource::ring) return;
  const binary::Module* last_module = nullptr;
  for (const Step& step : std::span(steps).subspan(start)) {
    const binary::Module* module = (*locations_)[step.place].module;
    if (std::exchange(last_module, module) != module) note_module(model_of(seen.track), step.place);
  }
}

void Learner::scan_binaries() {
  std::vector<binary::Module*> modules;
  for (const ProgramModel& model : models_)
    std::ranges::copy(model.modules_to_scan(), std::back_inserter(modules));
  code_->scan(modules);
}

void Learner::time(const Observation& seen, Sight sight) {
  if (seen.is_anchor) return;
  reader_.learn_timing(seen, sight.ring);
  if (!sight.walk.empty()) walks_.learn_timing(seen, sight.walk);
}

void Learner::survey(const Observation& seen, Sight sight) {
  if (seen.source != StackSource::ring) return;
  walks_.learn(sight);
  reader_.read(seen, sight.ring, reading_);
  ProgramModel& model = model_of(seen.track);
  const auto has_switchers = [&](binary::Module* module) {
    const CodeFacts::Binary* binary = code_->binary_of(module);
    return binary != nullptr && !binary->switchers.empty();
  };
  model.stale.survey(
      reading_, sight.ring,
      reading_.selection.is_broken && std::ranges::any_of(model.modules, has_switchers));
}

void Learner::read_walk(const Observation& seen, Walk walk) { walks_.read(seen, walk, reading_); }

void Learner::place(const Observation& seen, Sight sight) {
  if (raw(seen.stack_pointer) == 0 && !have_slots_moved_) return;
  const Track& track = tracks_[seen.track];
  ProgramModel& model = *track.model;
  if (seen.source == StackSource::ring) {
    reader_.read(seen, sight.ring, reading_);
    if (model.stale.has_seen_breaks()) model.overruns.learn(position_of_reading(seen), reading_);
    model.stale.keep_sure_part(reading_, sight.ring, track.name.stack);
  } else {
    read_walk(seen, sight.walk);
  }
  model.stale.attest(reading_, track.name.stack);
  model.origins.learn(track.name, seen, reading_);
}

void Learner::settle_origins() {
  for (ProgramModel& model : models_) model.origins.settle();
}

void Learner::check_without_code(Ring ring, std::span<const LinkId> links, Evidence& evidence,
                                 Lesson& lesson) {
  const auto has_code = [&](LocationId location) {
    return code_->binary_of(code_->procedure_at(location)) != nullptr;
  };
  for (std::size_t number = 0; number < links.size(); ++number) {
    const LocationId place = reading_.places[number];
    const EntryId entry = ring[reading_.selection[number]];
    const LocationId target = entries_[entry].target;
    const bool is_generated = CodeFacts::is_generated((*locations_)[target].module);
    if (!is_generated && (has_code(place) || has_code(target))) continue;
    const bool is_straight = targets_.leads_straight_to(entry, place);
    evidence.note_check(links[number], is_straight);
    if (!is_generated || is_straight) continue;
    if (lesson.unchecked_end == 0) lesson.unchecked_first = static_cast<std::uint16_t>(number);
    lesson.unchecked_end = static_cast<std::uint16_t>(number + 1);
  }
}

Position Learner::position_of_reading(const Observation& seen) const {
  const Track& track = tracks_[seen.track];
  return track.model->origins.position_of(
      track.name, seen, reading_, have_slots_moved_ && !track.model->stale.has_seen_breaks());
}

// In a recursion, a ring that doubt has cut can be joined to the chain at the wrong level. Where
// the chain bears out the whole ring, it is taken only if it then says the same.
void Learner::join_chain(const Observation& seen, Walk walk, bool is_cut) {
  if (!is_cut || !walks_.confirms(seen, walk, whole_ring_)) {
    walks_.extend(seen, walk, reading_);
    return;
  }
  Reading joined = reading_;
  walks_.extend(seen, walk, joined);
  const auto [own, other] = std::ranges::mismatch(joined.places, whole_ring_.places);
  if (own == joined.places.end() || other == whole_ring_.places.end()) reading_ = joined;
}

bool Learner::read_ring(const Observation& seen, Sight sight, Lesson& lesson) {
  const Track& track = tracks_[seen.track];
  StaleEntries& stale = track.model->stale;
  const Ring ring = sight.ring;
  Selection& selection = reading_.selection;
  reader_.read(seen, ring, reading_);
  const std::size_t fitting = selection.size();
  lesson.has_break = selection.is_broken;
  const bool has_chain = sight.walk.size() > 1 && !reader_.is_untimed();
  if (has_chain) whole_ring_ = reading_;
  stale.mend(seen.leaf, reading_, ring, track.name.stack, reader_);
  if (Overruns& overruns = track.model->overruns; overruns.has_found_any())
    reading_.keep(overruns.trusted_count(position_of_reading(seen), reading_));
  if (has_chain) join_chain(seen, sight.walk, selection.size() < fitting);
  if (selection.size() < fitting && selection.end < ring.size() && reading_.extension.count == 0)
    lesson.doubted = entries_[ring[selection.end]].site;
  // A break that no jump explains is what a signal's handler and a coroutine leave.
  const ProcedureId last = code_->at(reading_.places.back()).procedure;
  const bool is_odd = selection.is_broken && !stale.is_left_by_jump(ring[selection.end], last);
  // Where handlers run, their returns also break the rings of ordinary functions.
  const bool may_be_handler =
      is_odd && code_->may_be_pointed_at(last) &&
      (!stale.has_seen_handler() ||
       !code_->calls_soon(code_->procedure_at(entries_[ring[selection.end]].target), last));
  selection.is_doubtful = may_be_handler || code_->is_retpoline(last);
  track.model->is_disturbed = track.model->is_disturbed || is_odd;
  return may_be_handler;
}

// A copy loses calls by their bytes. An anchor loses none, and a chain breaks at any depth.
Evidence::View Learner::view_of(const Observation& seen, Walk walk) const {
  constexpr auto depth = static_cast<float>(Evidence::usual_ring_depth);
  if (seen.source == StackSource::ring) return {reading_.frame_bytes};
  if (seen.is_anchor || seen.copy_bytes == 0) return {reading_.frame_bytes, depth, 0};
  const float entries_per_byte = depth / static_cast<float>(seen.copy_bytes);
  return {reading_.frame_bytes, entries_per_byte * static_cast<float>(walk[0].frame_bytes),
          entries_per_byte};
}

Learner::Lesson Learner::count(const Observation& seen, Sight sight, std::vector<LinkId>& links) {
  Track& track = tracks_[seen.track];
  Evidence& evidence = track.model->evidence;
  const bool has_ring = seen.source == StackSource::ring;
  Lesson lesson{
      .leaf = seen.leaf, .track = seen.track, .source = seen.source, .is_anchor = seen.is_anchor};
  if (!has_ring) read_walk(seen, sight.walk);
  const bool may_be_handler = has_ring && read_ring(seen, sight, lesson);
  lesson.selection = reading_.selection;
  lesson.extension = reading_.extension;
  lesson.link_count = static_cast<std::uint16_t>(reading_.places.size() - 1);
  ++sample_count_;
  lesson.is_early = ++track.sample_count <= early_samples && !track.model->program.is_of_workers;
  main_span_.learn(track.in_main, sample_count_, reading_.places,
                   !track.model->program.is_of_workers);
  Position position = position_of_reading(seen);
  if (has_ring) position = track.model->varying.measure(position, reading_);
  const Evidence::SampleNumber number{sample_count_,
                                      std::exchange(track.last_sample, sample_count_)};
  lesson.junction = evidence.add(reading_.places, position, may_be_handler, number, links,
                                 view_of(seen, sight.walk));
  track.model->contexts.add(std::span(links).last(lesson.link_count), number);
  const std::size_t beyond_ring = has_ring ? lesson.extension.count : 0;
  for (const LinkId link : std::span(links).last(seen.is_anchor ? lesson.link_count : beyond_ring))
    evidence.witness(link);
  if (position.kind == Position::Kind::height && !sight.references.empty()) {
    const auto leaf_bytes = static_cast<std::int64_t>(reading_.first_top - seen.stack_pointer);
    track.model->references.add(lesson.junction, position.value + leaf_bytes, sight.references);
  }
  if (!has_ring) return lesson;
  if (lesson.doubted) evidence.doubt(lesson.junction, *lesson.doubted);
  check_without_code(sight.ring,
                     std::span(links).last(lesson.link_count).first(lesson.selection.size()),
                     evidence, lesson);
  if (have_slots_moved_ && seen.ring_depth != 0 && reading_.first_slot != CodeFacts::unknown_size) {
    lesson.ring_depth = seen.ring_depth;
    lesson.slot =
        static_cast<std::uint16_t>((reading_.first_slot - lesson.link_count) % seen.ring_depth);
  }
  return lesson;
}

void Learner::refresh(ProgramModel& model) {
  Program& program = model.program;
  program.binaries.clear();
  for (binary::Module* module : model.modules_to_scan()) {
    CodeFacts::Binary* binary = code_->binary_of(module);
    if (binary != nullptr) program.binaries.push_back(binary);
    const bool is_unknown =
        binary == nullptr && module != nullptr && module->identity().path != "[vdso]";
    program.has_unknown_code = program.has_unknown_code || is_unknown;
  }
  program.executable = code_->binary_of(model.modules[0]);
  model.callers = std::make_unique<CallerModel>(*code_, model.evidence, program, *parameters_);
  model.switching = model.callers->chance_of_switching();
  model.graph.learn(model.evidence, *model.callers);
  if (model.references.weigh(model.graph)) model.graph.recount(model.evidence, *model.callers);
  model.contexts.prepare(model.graph);
  model.fans.forget();
}

void Learner::conclude() {
  for (ProgramModel& model : models_) {
    refresh(model);
    model.callers.reset();
  }
}

void Learner::keep_up(std::uint32_t track, StateId junction) {
  ProgramModel& model = model_of(track);
  const std::uint32_t samples = model.evidence.sample_count();
  if (samples >= model.next_refresh || !model.callers) {
    refresh(model);
    model.next_refresh = samples + samples / growth_divisor + 1;
  } else if (model.graph[junction].junctions == 0) {
    model.graph.extend(model.evidence, *model.callers, junction);
  }
}

}  // namespace lbrsim::replay::infer
