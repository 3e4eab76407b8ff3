#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "base/containers/large_vector.hpp"
#include "binary/code/instruction.hpp"

namespace lbrsim::binary {

/// Runs through machine code many times faster than the decoder. An instruction's shape depends
/// only on the bytes before its displacement and its constants, so the decoder is asked once for
/// each.
class Skimmer {
 public:
  /// What the 1 to 8 bytes at `operand_offset` are.
  enum class Operand : std::uint8_t { none, target, target_slot, address, constant };

  struct Shape {
    /// 1 for a byte that starts no instruction.
    std::uint8_t length = 1;
    Flow flow = Flow::next;
    StackWrite stack_write = StackWrite::none;
    Operand operand = Operand::none;
    std::uint8_t operand_offset = 0;
    std::uint8_t operand_bytes = 0;

    /// As `Instruction` gives it, for the instruction at the start of `code`.
    std::uint64_t operand_value(std::span<const std::uint8_t> code, std::uint64_t address) const {
      std::uint64_t bits = 0;
      // A copy of a fixed size needs no call.
      if (code.size() >= operand_offset + sizeof(bits)) {
        std::memcpy(&bits, &code[operand_offset], sizeof(bits));
      } else {
        std::memcpy(&bits, &code[operand_offset], operand_bytes);
      }
      const std::uint64_t sign = std::uint64_t{1} << (8U * operand_bytes - 1);
      bits &= 2 * sign - 1;
      return operand == Operand::constant ? bits : address + length + ((bits ^ sign) - sign);
    }

    /// It ends a straight run, may hold a function's address, or replaces the stack pointer.
    bool is_notable() const {
      return flow != Flow::next || operand >= Operand::address || stack_write >= StackWrite::copy;
    }
  };

  /// The instructions that start in the first `size` bytes of `code`.
  struct Piece {
    std::span<const std::uint8_t> code;
    std::size_t size = 0;
  };

  /// A notable instruction.
  struct Note {
    const std::uint8_t* end = nullptr;
    std::uint32_t shape = 0;
  };

  /// Of the instruction at the start of `code`, which is not empty.
  Shape shape_of(std::span<const std::uint8_t> code) { return shapes_[shape_number(code)]; }
  /// The same for any `code`; absent if no instruction starts there.
  std::optional<Shape> valid_shape_of(std::span<const std::uint8_t> code) {
    const std::uint32_t number = shape_number(code);
    return number == 0 ? std::nullopt : std::optional(shapes_[number]);
  }
  Shape shape_of(const Note& note) const { return shapes_[note.shape]; }

  /// Gives `visit` the number and the notes of each of `count` pieces, in no particular order. This
  /// is several times faster than `shape_of`.
  void skim(std::size_t count, absl::FunctionRef<Piece(std::size_t)> piece_at,
            absl::FunctionRef<void(std::size_t, std::span<const Note>)> visit);

 private:
  static constexpr std::uint32_t edges_per_step = 256;
  /// Data among the code can have any number of both; a compiler's output has a few thousand steps.
  static constexpr std::uint32_t max_steps = 1U << 13U;
  static constexpr std::uint32_t max_shapes = 1U << 11U;

  /// What a byte means at one step of a tree of bytes; 0 if that is not yet known. The last byte
  /// that decides an instruction has its shape, and leads back to the first step.
  struct Edge {
    static constexpr std::uint32_t notable_bit = 16;
    static constexpr std::uint32_t shape_unit = max_steps * edges_per_step;

    /// To the next byte that decides anything.
    std::uint32_t advance() const { return bits % notable_bit; }
    bool is_notable() const { return (bits & notable_bit) != 0; }
    /// Where the edges of the next step start.
    std::uint32_t step() const { return bits & (shape_unit - edges_per_step); }
    std::uint32_t shape() const { return bits / shape_unit; }

    std::uint32_t bits = 0;
  };
  struct Cursor;
  struct Lane;

  std::uint32_t shape_number(std::span<const std::uint8_t> code);
  std::uint32_t learn(std::span<const std::uint8_t> code);
  template <std::size_t Count>
  Lane& run(std::span<Lane, Count> lanes) const;
  bool resume(Lane& lane);

  LargeVector<Edge> edges_ = LargeVector<Edge>(edges_per_step);
  /// By step: how many bytes lead to it.
  std::vector<std::uint8_t> depths_{0};
  std::vector<Shape> shapes_{1};
  absl::flat_hash_map<std::array<std::uint8_t, sizeof(Shape)>, std::uint32_t> shape_numbers_;
};

}  // namespace lbrsim::binary
