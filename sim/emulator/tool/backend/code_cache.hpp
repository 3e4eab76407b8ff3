#pragma once

#include <optional>
#include <vector>

#include "sim/emulator/tool/backend/gates.hpp"

namespace lbrsim::sim::tool::backend {

/// Holds the code of the blocks, and points their branches straight at each other.
///
/// A block is written between `open` and either `close` or `abandon`. What it usually runs goes to
/// `hot`, and the rest to `cold`, so that the processor's caches hold little else.
class CodeCache {
 public:
  explicit CodeCache(const VexTranslateArgs& valgrind);

  /// The room of discarded blocks is not used again.
  bool has_room() const;
  void open(Address address);
  /// Returns the block's code.
  Code close();
  void abandon();
  /// Branches to the block go through Valgrind again.
  void discard(Address address);

  // Branches to an address of the program.
  void jump(Address target);
  void jump_if(Condition condition, Address target);
  void call(Address target);
  /// Cold code that goes to `gate` with `address`.
  Code path_to(Code gate, Address address);

  Assembler hot;
  Assembler cold;
  const Gates gates;

 private:
  struct Link {
    enum class Kind : std::uint8_t { jump, conditional, call };

    Kind kind = Kind::jump;
    Address target{};
    /// Of the branch.
    Code end = nullptr;
    /// Where it goes while the target has no code of ours.
    Code way_out = nullptr;
    /// The position of the next link to the same target.
    std::uint32_t next = 0;

    void point_at(Code code) const;
  };

  struct Target {
    Address address{};
    Code code = nullptr;
    std::uint32_t first_link = 0;
  };

  Target& target_at(Address address);
  void add_link(Link::Kind kind, Address target);
  /// Takes back the jump that ends the code so far, if the open block can stand in for it.
  void fall_through();

  /// Position 0 ends a list.
  std::vector<Link> links_{1};
  /// A hash table with linear probing, at most half full.
  std::vector<Target> targets_;
  std::size_t target_count_ = 0;

  Address open_address_{};
  Code open_code_ = nullptr;
  /// The two ends, and the number of links, before the block was opened.
  Assembler earlier_hot_;
  Assembler earlier_cold_;
  std::size_t earlier_links_ = 0;
};

}  // namespace lbrsim::sim::tool::backend
