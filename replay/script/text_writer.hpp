#pragma once

#include <set>
#include <string>

#include "replay/process/location_cache.hpp"
#include "replay/resolver.hpp"
#include "replay/script/fields.hpp"
#include "replay/script/location_texts.hpp"
#include "replay/script/register_text.hpp"

namespace lbrsim::replay {

struct TextOptions {
  FieldSet fields;
  bool nanoseconds = false;
  bool inline_frames = false;
  bool hide_stacks = false;
  bool mmap_events = false;
  bool task_events = false;
  TimeOrigin time_origin = TimeOrigin::clock;
};

/// Prints samples as `perf script` does, column for column.
class TextWriter {
 public:
  TextWriter(Resolver& resolver, TextOptions options);

  /// Valid until the next call.
  std::string_view format(const ResolvedSample& sample);
  /// The same for a record that is no sample, with its stored bytes. Empty unless the options ask
  /// for its kind.
  std::string_view format(const perfdata::Record& record, Bytes stored);

 private:
  bool shows(Field field) const { return options_.fields.has(field); }
  bool shows_branches() const {
    return shows(Field::brstack) || shows(Field::brstacksym) || shows(Field::brstackoff);
  }
  bool shows_stacks_of(const perfdata::Event& event) const;
  void add_stamp(const perfdata::Stamp& stamp, std::string_view thread_name, bool with_stack);
  void add_header(const ResolvedSample& resolved, bool with_stack);
  void add_branches(const perfdata::Sample& sample);
  LocationId locate_branch_end(std::uint64_t address, bool in_kernel);
  void add_branch_end(std::uint64_t address, bool in_kernel);
  void note_opened_files(const ResolvedSample& sample, bool with_stack);
  std::string symbol_text(LocationId id, bool with_offset);
  std::string source_text(const binary::SourceLine* line) const;
  std::string names_text(LocationId id);
  std::string frame_text(LocationId id);
  std::string guessed_frame_text(LocationId id);
  const CallStack& at_last_bytes(const ResolvedSample& sample);
  void add_stack(const CallStack& stack);
  void add_frames(std::span<const Frame> frames);
  void add_frames_by_offset(std::span<const Frame> frames);

  Resolver* resolver_;
  Locations* locations_;
  TextOptions options_;
  std::size_t event_name_width_;
  ShownTimes times_;
  RegisterText registers_;
  LocationTexts frame_texts_;
  LocationTexts guessed_frame_texts_;
  LocationCache<std::string> names_texts_;
  /// Those whose symbols perf 6.1 would have read by now, when it is imitated.
  std::set<const binary::Module*> opened_files_;
  std::string text_;
  CallStack moved_stack_;
};

}  // namespace lbrsim::replay
