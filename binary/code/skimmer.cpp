#include "binary/code/skimmer.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace lbrsim::binary {
namespace {

constexpr std::size_t most_instruction_bytes = 15;
/// Each step waits for the one before it, so the CPU is given several pieces at a time: as many
/// as have room in its registers.
constexpr std::size_t lane_count = 3;
/// A lane makes room for the notes of this much code at a time.
constexpr std::size_t lap_bytes = 4096;
constexpr std::size_t many_pieces = 4096;

Skimmer::Shape shape_from(const Instruction& instruction) {
  using Operand = Skimmer::Operand;
  Skimmer::Shape shape{instruction.length, instruction.flow, instruction.stack_write};
  const bool is_displacement = instruction.target_slot || instruction.is_constant_relative;
  const Instruction::Field field =
      is_displacement ? instruction.displacement : instruction.immediate;
  shape.operand_offset = field.offset;
  shape.operand_bytes = field.bytes;
  if (instruction.target) shape.operand = Operand::target;
  if (instruction.target_slot) shape.operand = Operand::target_slot;
  if (instruction.constant) shape.operand = is_displacement ? Operand::address : Operand::constant;
  return shape;
}

}  // namespace

struct Skimmer::Cursor {
  const std::uint8_t* next = nullptr;
  Note* note = nullptr;
  std::size_t step = 0;
};

/// A piece that is under way.
struct Skimmer::Lane : Cursor {
  /// Up to here, no instruction can overrun the code or the notes.
  const std::uint8_t* limit = nullptr;
  std::size_t number = 0;
  Piece piece;
  std::vector<Note> notes;

  std::size_t note_count() const { return static_cast<std::size_t>(note - notes.data()); }

  void start(std::size_t piece_number, Piece given) {
    number = piece_number;
    piece = {given.code, std::min(given.size, given.code.size())};
    next = piece.code.data();
    note = notes.data();
    step = 0;
    start_lap();
  }

  void start_lap() {
    const std::size_t count = note_count();
    if (notes.size() <= count + lap_bytes) notes.resize(count + 2 * lap_bytes);
    note = &notes[count];
    const auto position = static_cast<std::size_t>(next - piece.code.data());
    const std::size_t safe_end =
        piece.code.size() - std::min(piece.code.size(), most_instruction_bytes);
    limit = piece.code.data() + std::min({piece.size, safe_end, position + lap_bytes});
  }
};

std::uint32_t Skimmer::shape_number(std::span<const std::uint8_t> code) {
  Edge edge;
  for (const std::uint8_t byte : code) {
    edge = edges_[edge.step() + byte];
    if (edge.step() == 0) break;
  }
  if (edge.shape() == 0) return learn(code);
  return shapes_[edge.shape()].length <= code.size() ? edge.shape() : 0;
}

std::uint32_t Skimmer::learn(std::span<const std::uint8_t> code) {
  const auto instruction = decode_instruction(code, 0);
  if (!instruction) return 0;
  const Shape shape = shape_from(*instruction);
  const auto [entry, is_new] = shape_numbers_.try_emplace(
      std::bit_cast<decltype(shape_numbers_)::key_type>(shape), shapes_.size());
  if (is_new) shapes_.push_back(shape);
  const std::uint32_t number = entry->second;
  if (depths_.size() + most_instruction_bytes > max_steps || number >= max_shapes) return number;
  std::uint32_t deciding_bytes = instruction->length;
  if (instruction->immediate.bytes != 0) deciding_bytes = instruction->immediate.offset;
  if (instruction->displacement.bytes != 0) deciding_bytes = instruction->displacement.offset;
  // 3DNow! has its opcode after the displacement.
  if (deciding_bytes + instruction->displacement.bytes + instruction->immediate.bytes !=
      shape.length)
    return number;
  if (instruction->has_free_index_byte) --deciding_bytes;
  std::size_t step = 0;
  for (const std::uint8_t byte : code.first(deciding_bytes - 1)) {
    if (edges_[step + byte].step() == 0) {
      edges_[step + byte] = {static_cast<std::uint32_t>(edges_.size()) + 1};
      edges_.resize(edges_.size() + edges_per_step);
      depths_.push_back(static_cast<std::uint8_t>(depths_[step / edges_per_step] + 1));
    }
    step = edges_[step + byte].step();
  }
  edges_[step + code[deciding_bytes - 1]] = {number * Edge::shape_unit +
                                             (shape.is_notable() ? Edge::notable_bit : 0) +
                                             (shape.length - deciding_bytes + 1)};
  return number;
}

/// Goes on until a lane meets its limit or an unknown edge. No other branch depends on the code,
/// since mispredictions would take most of the time.
template <std::size_t Count>
Skimmer::Lane& Skimmer::run(std::span<Lane, Count> lanes) const {
  const Edge* edges = edges_.data();
  const auto advance = [&](Cursor& cursor, const Lane& lane) {
    if (cursor.next >= lane.limit) return false;
    const Edge edge = edges[cursor.step + *cursor.next];
    if (edge.bits == 0) return false;
    cursor.next += edge.advance();
    cursor.step = edge.step();
    *cursor.note = {cursor.next, edge.shape()};
    cursor.note += static_cast<std::size_t>(edge.is_notable());
    return true;
  };
  // Spelled out for each lane, so that the cursors stay in registers.
  return [&]<std::size_t... Number>(std::index_sequence<Number...>) -> Lane& {
    std::array<Cursor, Count> cursors{lanes[Number]...};
    std::size_t stopped = 0;
    // The lanes are too close together for the CPU to see where they are heading.
    while (((stopped = Number, advance(cursors[Number], lanes[Number])) && ...))
      __builtin_prefetch(cursors[0].next + lap_bytes);
    ((static_cast<Cursor&>(lanes[Number]) = cursors[Number]), ...);
    return lanes[stopped];
  }(std::make_index_sequence<Count>());
}

/// Takes the instruction at which a lane has stopped. Returns false if its piece has no more.
bool Skimmer::resume(Lane& lane) {
  lane.next -= depths_[std::exchange(lane.step, 0) / edges_per_step];
  const auto position = static_cast<std::size_t>(lane.next - lane.piece.code.data());
  if (position >= lane.piece.size) return false;
  const std::uint32_t shape = shape_number(lane.piece.code.subspan(position));
  lane.next += shapes_[shape].length;
  if (shapes_[shape].is_notable()) *lane.note++ = {lane.next, shape};
  lane.start_lap();
  return true;
}

void Skimmer::skim(std::size_t count, absl::FunctionRef<Piece(std::size_t)> piece_at,
                   absl::FunctionRef<void(std::size_t, std::span<const Note>)> visit) {
  // Room that is not used costs nothing, and growing would touch twice as much.
  if (count >= many_pieces) edges_.reserve(std::size_t{max_steps} * edges_per_step);
  std::vector<Lane> lanes(std::min(count, lane_count));
  std::size_t started = 0;
  for (; started < lanes.size(); ++started) lanes[started].start(started, piece_at(started));
  while (!lanes.empty()) {
    Lane& lane = lanes.size() == lane_count ? run(std::span(lanes).first<lane_count>())
                                            : run(std::span(lanes).first<1>());
    if (resume(lane)) continue;
    visit(lane.number, std::span(lane.notes).first(lane.note_count()));
    if (started < count) {
      lane.start(started, piece_at(started));
      ++started;
    } else {
      std::swap(lane, lanes.back());
      lanes.pop_back();
    }
  }
}

}  // namespace lbrsim::binary
