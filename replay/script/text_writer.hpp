#pragma once

#include <string>

#include "replay/process/location_cache.hpp"
#include "replay/resolver.hpp"
#include "replay/script/fields.hpp"
#include "replay/script/location_texts.hpp"

namespace lbrsim::replay {

struct TextOptions {
  FieldSet fields;
  bool nanoseconds = false;
  bool inline_frames = false;
  bool hide_stacks = false;
};

/// Prints samples as `perf script` does, column for column.
class TextWriter {
 public:
  TextWriter(Resolver& resolver, TextOptions options);

  /// Valid until the next call.
  std::string_view format(const ResolvedSample& sample);

 private:
  bool shows(Field field) const { return options_.fields.has(field); }
  void add_header(const ResolvedSample& resolved, bool with_stack);
  void add_branches(const perfdata::Sample& sample);
  std::string symbol_text(LocationId id, bool with_offset);
  std::string source_text(const binary::SourceLine* line) const;
  std::string names_text(LocationId id);
  std::string frame_text(LocationId id);
  std::string guessed_frame_text(LocationId id);
  void add_stack(const CallStack& stack);
  void add_frames(std::span<const Frame> frames);

  Resolver* resolver_;
  Locations* locations_;
  TextOptions options_;
  std::size_t event_name_width_;
  LocationTexts frame_texts_;
  LocationTexts guessed_frame_texts_;
  LocationCache<std::string> names_texts_;
  std::string text_;
};

}  // namespace lbrsim::replay
