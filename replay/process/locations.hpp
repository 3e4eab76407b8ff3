#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "binary/module.hpp"
#include "replay/process/frame.hpp"

namespace lbrsim::replay {

enum class FunctionId : std::uint32_t {};

struct Location {
  binary::Module* module = nullptr;  // null if nothing is mapped there
  FileOffset offset{};               // the address itself if nothing is mapped there
  /// Described by the byte before it, since its call may be the last thing in a function.
  bool is_return_address = false;
};

/// All names are printable.
struct Function {
  /// The symbol; or else the file and the offset, as in "libc.so.6+0x27180".
  std::string name;
  bool has_symbol = false;
  binary::Module* module = nullptr;
};

struct Description {
  FunctionId function{};
  std::uint64_t symbol_offset = 0;
  std::optional<LinkAddress> link_address;
};

/// Gives each distinct place a small number, and looks up its names once, when they are first
/// asked for.
class Locations {
 public:
  LocationId intern(const Location& location);
  std::size_t size() const { return entries_.size(); }
  const Location& operator[](LocationId id) const { return entries_[index(id)].location; }

  Description describe(LocationId id) {
    const Entry& entry = entries_[index(id)];
    return entry.description ? *entry.description : describe_anew(id);
  }
  const Function& function(FunctionId id) const { return functions_[index(id)]; }
  const Function& function_at(LocationId id) { return function(describe(id).function); }
  /// The printable path of the file, or "[unknown]".
  std::string module_path(LocationId id) const;
  /// Innermost first; empty without debug information.
  std::vector<binary::SourceLine> source_lines(LocationId id);

  /// Absent if neither a symbol nor an unwind entry says where the function starts.
  std::optional<std::uint64_t> offset_in_function(LocationId id);
  /// Moves the address or the file offset of `id` to `guessed_site_offset` in its function.
  std::uint64_t stand_in_for(LocationId id, std::uint64_t position);

  /// 0 if the code is not at hand.
  unsigned instruction_length(LocationId id);
  /// Whether this is where a process or a thread starts, so that nothing is outside it.
  bool is_root(LocationId id);
  /// With no gap on the way.
  bool reaches_root(const CallStack& stack) {
    return !stack.frames.empty() && !stack.has_gap() && is_root(stack.frames.back().location);
  }

 private:
  struct Entry {
    Location location;
    std::optional<Description> description;
    std::optional<bool> is_root;
    std::optional<std::uint8_t> instruction_length;
  };

  Description describe_anew(LocationId id);
  std::optional<LinkAddress> described_address(LocationId id) const;

  std::vector<Entry> entries_;
  absl::flat_hash_map<std::tuple<binary::Module*, FileOffset, bool>, LocationId> ids_;
  std::deque<Function> functions_;
  absl::flat_hash_map<std::tuple<binary::Module*, std::uint64_t, bool>, FunctionId> function_ids_;
};

/// Where an output must have an address for a call whose site is a guess, it gives the one this far
/// into the function. No call is short enough to return there, and a viewer that steps back by one
/// stays in the function.
inline constexpr std::uint64_t guessed_site_offset = 1;

/// "file.c:12", as perf shows a source line.
std::string short_source_line(const binary::SourceLine& line);

/// The printable name of the file without its folder, or "[unknown]".
std::string module_name(const binary::Module* module);

}  // namespace lbrsim::replay
