#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/emulator/doubt.hpp"
#include "sim/emulator/tool/truth/call_sites.hpp"

namespace lbrsim::sim::tool {

/// What the stacks of one process are checked against.
struct StackEvidence {
  /// The word of the program's memory at an address, or zero where it has none.
  Address (*read)(Address) = nullptr;
  CallSites sites;
};

/// The ABI lets a function use this much below its stack pointer.
inline constexpr std::uint64_t red_zone_bytes = 128;
/// Pushed arguments and saved registers put a stack pointer at most this far from a return
/// address. A stack of its own is larger.
inline constexpr std::uint64_t near_bytes = 512;

constexpr bool are_near(Address one, Address other) {
  return std::max(one, other) - std::min(one, other) <= near_bytes;
}

/// A call that has not returned.
struct ShadowFrame {
  enum class State : std::uint8_t {
    placed,   // the return address is at `slot`
    held,     // it was popped from there, and is in a register
    lost,     // it was popped, and is nowhere in sight
    unknown,  // not one call, but any number that could not be found
  };

  Address slot{};
  Address return_address{};
  Address site{};
  State state = State::placed;

  bool is_placed() const { return state == State::placed; }
  bool is_popped() const { return state == State::held || state == State::lost; }
};

/// Control goes to `target`, with the stack pointer that a return from `slot` would leave.
struct Landing {
  Address slot{};
  Address target{};
  Address frame_pointer{};
};

/// The live calls on one stretch of memory: a thread's, a coroutine's or a signal handler's.
struct Stack {
  enum class Fit : std::uint8_t { none, likely, exact };
  /// What to look for when a return address is not where it was: the same one nearby, or
  /// also the frames of a stack that was copied over this one.
  enum class Mending : std::uint8_t { moved, any };

  /// The stack from which this one was called. It ends once that stack has run again.
  struct Link {
    Address stack_pointer{};
    std::uint64_t suspension = 0;
  };

  /// The stack pointer has left the running function's frame, and it is not yet clear what for.
  struct Detour {
    Address from{};
    Address highest{};
    /// The last value that it was given outright.
    std::optional<Address> loaded;
    unsigned blocks = 0;
  };

  std::vector<ShadowFrame> frames;  // outermost first
  /// The stack pointer that it started with.
  Address base{};
  std::optional<Link> caller;
  bool is_handler = false;
  std::optional<Detour> detour;

  /// The innermost frame whose return address is on the stack, of those above `slot`.
  const ShadowFrame* placed_above(Address slot) const;
  /// The outermost frame of those at or below `slot`.
  const ShadowFrame* outermost_up_to(Address slot) const;
  /// Where the running function's frame ends.
  Address ceiling() const;
  /// Whether a jump to `landing` would go on in one of the calling functions.
  Fit fit(const Landing& landing) const;
  /// Whether `landing` comes with the frame pointer of the function whose frame it is in.
  bool has_frame_pointer_of(const Landing& landing) const;

  void push(CallSite& site, Address slot);
  /// Ends the calls whose return addresses lie at or below `slot`.
  void drop_up_to(Address slot);
  /// The call at `site` has just returned from `slot`, though it was not among the frames. Finds
  /// its callers in memory.
  void rejoin(const CallSite& site, Address slot, const StackEvidence& evidence);

  /// Checks each frame against memory, and adds the call sites to `sites`, innermost first. The
  /// frame at `returning_slot` needs no check.
  Doubt vouch(Address stack_pointer, Address returning_slot, Mending mending,
              const StackEvidence& evidence, std::vector<Address>& sites);

 private:
  /// The frame's slot now holds the return address of `site`. Returns its new position in `frames`.
  std::optional<std::size_t> take_copied_frames(std::size_t position, const CallSite& site,
                                                const StackEvidence& evidence);
};

/// The lowest slot from `floor` up to, but without, `limit` that holds `word`.
std::optional<Address> find_word(Address word, Address floor, Address limit,
                                 const StackEvidence& evidence);

}  // namespace lbrsim::sim::tool
