#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "sim/generator/program.hpp"

namespace lbrsim::sim {

/// What a generated program may have beyond direct calls, returns, loops and branches.
enum class Feature : std::uint8_t {
  // With these the ring is still an inner part of the true stack.
  recursion,
  pointer_calls,
  tail_calls,
  libraries,
  system_calls,
  zero_length_calls,
  threads,
  lost_samples,
  pipe,
  // With these it need not be.
  retpolines,
  longjmp,
  exceptions,
  signals,
  coroutines,
  fork,
  system_wide,
  skid,
  // These are added to a finished program, which is the same without them. The ring is still an
  // inner part of the stack with all but `precise` and `kernel_quirks`.
  frame_pointers,
  allocas,
  packed_threads,
  pointer_tables,
  anchors,
  ring_depths,
  precise,
  kernel_quirks,
  exec,
};

/// In the order of `Feature`, as in "tail-calls".
std::span<const std::string_view> feature_names();

class Features {
 public:
  /// None: plain calls and returns.
  constexpr Features() = default;
  constexpr Features(std::initializer_list<Feature> features) {
    for (const Feature feature : features) add(feature);
  }
  static Features all();
  /// "tail-calls,longjmp", "all" or "none". Throws an InputError for an unknown name.
  static Features parse(std::string_view list);
  /// Those that the program uses.
  static Features of(const GeneratedProgram& program);

  constexpr bool has(Feature feature) const { return (bits_ & bit(feature)) != 0; }
  constexpr void add(Feature feature) { bits_ |= bit(feature); }
  constexpr Features without(Features others) const {
    others.bits_ = bits_ & ~others.bits_;
    return others;
  }
  /// What `parse` reads.
  std::string text() const;

  bool operator==(const Features&) const = default;

 private:
  static constexpr std::uint32_t bit(Feature feature) {
    return 1U << static_cast<unsigned>(feature);
  }

  std::uint32_t bits_ = 0;
};

}  // namespace lbrsim::sim
