#include "sim/emulator/tool/describe.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <string_view>

namespace lbrsim::sim::tool {
namespace {

/// How a temporary stands to the stack pointer.
struct Derivation {
  /// Values with the same origin differ by a known amount. 0 is for one that has nothing to do
  /// with the stack pointer.
  unsigned origin = 0;
  std::int64_t offset = 0;
};

/// Follows the stack pointer through a block's arithmetic.
class StackPointerTracker {
 public:
  explicit StackPointerTracker(const IRSB& code)
      : temporaries_(static_cast<std::size_t>(code.tyenv->types_used)) {}

  void assign(IRTemp target, const IRExpr& value) { temporaries_[target] = derive(value); }

  /// Fills in `change`. Returns whether the old value follows from the new one.
  bool write(const IRExpr& value, RegisterChange& change) {
    Derivation next = derive(value);
    const std::int64_t added = next.offset - current_.offset;
    const bool is_known = next.origin == current_.origin && added == static_cast<int>(added);
    change.how = next.origin == 0 ? StackMove::load : StackMove::step;
    change.added = is_known ? static_cast<std::int32_t>(added) : 0;
    if (next.origin == 0) next = {++origins_};
    if (value.tag == Iex_RdTmp) temporaries_[value.Iex.RdTmp.tmp] = next;
    current_ = next;
    return is_known;
  }

 private:
  Derivation derive(const IRExpr& value) {
    if (value.tag == Iex_RdTmp) return temporaries_[value.Iex.RdTmp.tmp];
    if (value.tag == Iex_Get && value.Iex.Get.offset == offset_of(Register::sp)) return current_;
    if (value.tag != Iex_Binop) return {};
    const IROp operation = value.Iex.Binop.op;
    const Derivation left = derive(*value.Iex.Binop.arg1);
    const IRExpr& right = *value.Iex.Binop.arg2;
    if (left.origin == 0 ||
        (operation != Iop_Add64 && operation != Iop_Sub64 && operation != Iop_And64))
      return {};
    if (right.tag != Iex_Const || operation == Iop_And64) return {++origins_};
    const std::uint64_t amount = right.Iex.Const.con->Ico.U64;
    return {left.origin, static_cast<std::int64_t>(static_cast<std::uint64_t>(left.offset) +
                                                   (operation == Iop_Add64 ? amount : -amount))};
  }

  std::vector<Derivation> temporaries_;
  unsigned origins_ = 1;
  Derivation current_{1};
};

/// The first two bytes behind an instruction's prefixes.
struct Opcode {
  unsigned first = 0;
  unsigned second = 0;

  /// The three bits of the second byte that choose among a group of instructions.
  unsigned extension() const { return (second >> 3U) & 7U; }
};

Opcode opcode_of(const Block& block, std::size_t instruction) {
  constexpr std::string_view prefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
  const Address start = block.address_of(instruction);
  std::span bytes(pointer_to<const std::uint8_t>(start), block.address_of(instruction + 1) - start);
  while (bytes.size() > 1 && (bytes[0] >> 4U == 4 ||
                              prefixes.find(static_cast<char>(bytes[0])) != std::string_view::npos))
    bytes = bytes.subspan(1);
  return {bytes[0], bytes.size() > 1 ? bytes[1] : 0U};
}

// From the bytes, since Valgrind may have worked out a condition or a target already.
BranchType branch_type_of(Opcode opcode) {
  const unsigned first = opcode.first;
  if (first == 0xe8) return BranchType::call;
  if (first == 0xc2 || first == 0xc3) return BranchType::ret;
  if (first == 0xe9 || first == 0xeb) return BranchType::jump;
  if (first == 0xff && opcode.extension() == 2) return BranchType::indirect_call;
  if (first == 0xff && opcode.extension() == 4) return BranchType::indirect_jump;
  const bool is_conditional =
      first >> 4U == 7 || first >> 2U == 0xe0 >> 2U || (first == 0x0f && opcode.second >> 4U == 8);
  return is_conditional ? BranchType::conditional : BranchType::unknown;
}

StackMove refine_step(Opcode opcode) {
  const unsigned first = opcode.first;
  if (first >> 3U == 0x58 >> 3U || first == 0x8f) return StackMove::pop;
  const bool is_push = first >> 3U == 0x50 >> 3U || first == 0x68 || first == 0x6a ||
                       (first == 0xff && opcode.extension() == 6);
  return is_push ? StackMove::push : StackMove::step;
}

void describe_ending(Block& block, CallSites& sites) {
  const std::size_t last = block.instructions - 1U;
  const Address end = block.address_of(block.instructions);
  block.last = block.address_of(last);
  block.branch_type = branch_type_of(opcode_of(block, last));
  const bool is_call =
      block.branch_type == BranchType::call || block.branch_type == BranchType::indirect_call;
  // A call to the next instruction only reads the instruction pointer.
  const bool is_zero_length =
      block.branch_type == BranchType::call && *pointer_to<const std::int32_t>(end - 4) == 0;
  if (is_call && !is_zero_length) {
    block.kind = BlockEnd::Kind::call;
    block.site = &sites.add(block.last, end);
  } else if (block.branch_type == BranchType::ret) {
    block.kind = BlockEnd::Kind::ret;
  } else {
    if (block.branch_type == BranchType::indirect_jump) block.kind = BlockEnd::Kind::indirect_jump;
    return;
  }
  while (!block.changes.empty() && block.changes.back().instruction == last) {
    block.last_step += block.changes.back().added;
    block.changes.pop_back();
  }
}

std::optional<std::int32_t> peak_of(const Block& block) {
  std::int64_t height = -block.last_step;
  std::int64_t peak = height;
  for (const RegisterChange& change : block.changes | std::views::reverse) {
    if (change.name != Register::sp) continue;
    if (change.log_position != RegisterChange::unlogged) return std::nullopt;
    height -= change.added;
    peak = std::max(peak, height);
  }
  if (peak != static_cast<std::int32_t>(peak)) return std::nullopt;
  return static_cast<std::int32_t>(peak);
}

std::optional<Register> register_at(int offset) {
  constexpr int register_count = 16;
  const int number = (offset - offset_of(Register::ax)) / static_cast<int>(sizeof(Address));
  if (offset < offset_of(Register::ax) || number >= register_count) return std::nullopt;
  return static_cast<Register>(number);
}

}  // namespace

Block describe_block(const IRSB& code, unsigned kept_registers, CallSites& sites,
                     std::vector<LoggedWrite>& logged) {
  // Each instruction may need two entries for the stack pointer, which must never lack one.
  constexpr std::size_t most_other_entries = 100;
  Block block;
  block.ends.reserve(
      static_cast<std::size_t>(std::ranges::count(statements_of(code), Ist_IMark, &IRStmt::tag)));
  StackPointerTracker stack_pointer(code);
  for (const IRStmt* statement : statements_of(code)) {
    // What Valgrind cannot decode has no length.
    if (statement->tag == Ist_IMark && statement->Ist.IMark.len > 0) {
      const Address address{statement->Ist.IMark.addr};
      if (block.instructions++ == 0) block.start = address;
      block.ends.push_back(
          static_cast<std::uint16_t>(address - block.start + statement->Ist.IMark.len));
    }
    if (statement->tag == Ist_WrTmp)
      stack_pointer.assign(statement->Ist.WrTmp.tmp, *statement->Ist.WrTmp.data);
    if (statement->tag != Ist_Put || block.instructions == 0) continue;
    const auto name = register_at(statement->Ist.Put.offset);
    if (!name) continue;
    RegisterChange change{.instruction = static_cast<std::uint8_t>(block.instructions - 1),
                          .name = *name};
    if (name != Register::sp && ((kept_registers >> static_cast<unsigned>(*name) & 1U) == 0 ||
                                 logged.size() >= most_other_entries))
      continue;
    if (name != Register::sp || !stack_pointer.write(*statement->Ist.Put.data, change)) {
      change.log_position = static_cast<std::uint8_t>(logged.size());
      logged.push_back({statement, *name});
    }
    block.changes.push_back(change);
  }
  if (block.instructions == 0) return block;
  describe_ending(block, sites);
  block.peak_bytes = peak_of(block);
  for (RegisterChange& change : block.changes) {
    if (change.name != Register::sp) continue;
    if (change.how == StackMove::step)
      change.how = refine_step(opcode_of(block, change.instruction));
    block.lifts_stack_pointer = block.lifts_stack_pointer || change.added >= 0;
  }
  return block;
}

}  // namespace lbrsim::sim::tool
