#pragma once

#include <deque>
#include <memory>

#include "replay/process/threads.hpp"
#include "replay/stitch/infer/decode/fans.hpp"
#include "replay/stitch/infer/decode/filter.hpp"
#include "replay/stitch/infer/learn/caller_model.hpp"
#include "replay/stitch/infer/learn/references.hpp"
#include "replay/stitch/infer/learn/varying_frames.hpp"
#include "replay/stitch/infer/read/call_targets.hpp"
#include "replay/stitch/infer/read/main_span.hpp"
#include "replay/stitch/infer/read/origins.hpp"
#include "replay/stitch/infer/read/overruns.hpp"
#include "replay/stitch/infer/read/stale_entries.hpp"
#include "replay/stitch/infer/read/walk_reader.hpp"
#include "replay/stitch/stitcher.hpp"

namespace lbrsim::replay::infer {

/// All that is learned of one program.
struct ProgramModel {
  ProgramModel(CodeFacts& code, const Entries& entries, const Parameters& parameters)
      : stale(code, entries, parameters),
        overruns(code),
        origins(code),
        evidence(code),
        varying(code, evidence),
        references(code, evidence, parameters),
        contexts(code, evidence, parameters) {}

  Knowledge knowledge() const;
  std::vector<binary::Module*> modules_to_scan() const;

  Program program;
  /// Those that rings show. The executable comes first, and may be null.
  std::vector<binary::Module*> modules;
  std::vector<binary::Module*> mapped_modules;
  StaleEntries stale;
  Overruns overruns;
  Origins origins;
  Evidence evidence;
  VaryingFrames varying;
  References references;
  Contexts contexts;
  StateGraph graph;
  Fans fans{evidence, graph, contexts};
  /// Only while the graph may have to grow.
  std::unique_ptr<CallerModel> callers;
  /// The chance that its known code has switched stacks.
  double switching = 0;
  bool is_disturbed = false;
  std::uint32_t next_refresh = 0;
};

/// Takes samples through the steps of learning. With look-ahead, all samples take each step before
/// any takes the next; without, each sample takes them all.
class Learner {
 public:
  /// A sample once it is read and counted.
  struct Lesson {
    Selection selection;
    Extension extension;
    LocationId leaf{};
    std::uint32_t track = 0;
    StateId junction{};
    /// The call at which doubt has cut the ring, though it fits the code.
    std::optional<LocationId> doubted;
    std::uint16_t link_count = 0;
    std::uint16_t slot = 0;
    /// 0 if the slot is unknown.
    std::uint16_t ring_depth = 0;
    /// Of the selected entries, the span of those that call generated code which then jumps away.
    std::uint16_t unchecked_first = 0;
    std::uint16_t unchecked_end = 0;
    StackSource source = StackSource::ring;
    bool is_anchor = false;
    /// Its ring has one, whether or not doubt has cut it sooner.
    bool has_break = false;
    /// It is among the first of its process.
    bool is_early = false;
  };

  Learner(Locations& locations, CodeFacts& code, const Parameters& parameters)
      : locations_(&locations), parameters_(&parameters), code_(&code) {}

  /// Appends the sample's entries and steps to `sights`.
  Observation observe(const RingSample& sample, const CallStack& stack, Sights& sights);
  /// Comes after the last `observe`, and saves time if many binaries are new.
  void scan_binaries();
  void time(const Observation& seen, Sight sight);
  void survey(const Observation& seen, Sight sight);
  void place(const Observation& seen, Sight sight);
  /// Comes after the last `place`.
  void settle_origins();
  /// Appends a link for each call that is learned.
  Lesson count(const Observation& seen, Sight sight, std::vector<LinkId>& links);
  /// Learns every program's graph for good.
  void conclude();
  /// Brings one graph up to date with a sample that was just counted.
  void keep_up(std::uint32_t track, StateId junction);

  ProgramModel& model_of(std::uint32_t track) { return *tracks_[track].model; }
  /// Whether the sample of that number may be before `main`, and after it.
  MainSpan::Sides sides_of(std::uint32_t track, std::size_t sample) const;
  MainSpan& main_span() { return main_span_; }
  /// Its number may then go to another thread.
  std::optional<std::uint32_t> end_track(ThreadSerial thread);
  std::uint32_t sample_count() const { return sample_count_; }
  /// Comes before the first sample.
  void set_has_clone3(bool has_clone3) { has_clone3_ = has_clone3; }

 private:
  struct Track {
    ProgramModel* model = nullptr;
    Origins::StackName name;
    std::uint32_t last_sample = 0;
    std::uint32_t sample_count = 0;
    std::size_t mapping_count = 0;
    MainSpan::Bounds in_main;
  };

  std::uint32_t track_of(const Thread& thread);
  ProgramModel& model_for(const Thread& thread);
  void note_module(ProgramModel& model, LocationId location);
  static void note_mapped_modules(Track& track, const MemoryMap& memory);
  void check_without_code(Ring ring, std::span<const LinkId> links, Evidence& evidence,
                          Lesson& lesson);
  void observe_walk(const RingSample& sample, const CallStack& stack, Observation& seen,
                    std::vector<Step>& steps);
  void read_walk(const Observation& seen, Walk walk);
  void join_chain(const Observation& seen, Walk walk, bool is_cut);
  /// Returns whether the last frame may be a signal's handler.
  bool read_ring(const Observation& seen, Sight sight, Lesson& lesson);
  Position position_of_reading(const Observation& seen) const;
  Evidence::View view_of(const Observation& seen, Walk walk) const;
  void refresh(ProgramModel& model);

  Locations* locations_;
  const Parameters* parameters_;
  CodeFacts* code_;
  Entries entries_;
  RingReader reader_{*code_, entries_};
  WalkReader walks_{*code_, *locations_, entries_};
  CallTargets targets_{*locations_, entries_};
  MainSpan main_span_{*code_};
  std::deque<ProgramModel> models_;
  absl::flat_hash_map<std::pair<binary::Module*, bool>, ProgramModel*> models_by_program_;
  std::vector<Track> tracks_;
  absl::flat_hash_map<ThreadSerial, std::uint32_t> tracks_by_thread_;
  std::vector<std::uint32_t> free_tracks_;
  std::uint32_t sample_count_ = 0;
  bool has_clone3_ = true;
  bool have_slots_moved_ = false;
  Reading reading_;
  /// The same before any doubt.
  Reading whole_ring_;
};

}  // namespace lbrsim::replay::infer
