#include "binary/code/instruction.hpp"

#include <Zydis/Zydis.h>

namespace lbrsim::binary {
namespace {

Flow flow_of(const ZydisDecodedInstruction& decoded) {
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_CALL: return Flow::call;
    case ZYDIS_MNEMONIC_JMP: return Flow::jump;
    case ZYDIS_MNEMONIC_RET: return Flow::ret;
    case ZYDIS_MNEMONIC_SYSCALL: return Flow::syscall;
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3: return Flow::stop;
    default:
      return decoded.meta.category == ZYDIS_CATEGORY_COND_BR ? Flow::conditional_jump : Flow::next;
  }
}

bool is_rip_relative(const ZydisDecodedInstruction& decoded) {
  return (decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 && decoded.raw.modrm.mod == 0 &&
         decoded.raw.modrm.rm == 5;
}

StackWrite stack_write_of(const ZydisDecodedInstruction& decoded) {
  constexpr unsigned rsp = 4;
  const bool is_exchange = decoded.mnemonic == ZYDIS_MNEMONIC_XCHG && decoded.opcode == 0x87;
  const bool is_move = decoded.mnemonic == ZYDIS_MNEMONIC_MOV;
  if ((!is_move && !is_exchange) || decoded.operand_width != 64) return StackWrite::none;
  const auto& [mod, reg, rm, offset] = decoded.raw.modrm;
  if ((is_exchange || decoded.opcode == 0x8b) && reg == rsp && decoded.raw.rex.R == 0) {
    return mod == 3 ? StackWrite::copy : StackWrite::load;
  }
  const bool names_rsp = mod == 3 && rm == rsp && decoded.raw.rex.B == 0;
  return (is_exchange || decoded.opcode == 0x89) && names_rsp ? StackWrite::copy : StackWrite::none;
}

}  // namespace

std::optional<Instruction> decode_instruction(std::span<const std::uint8_t> code,
                                              std::uint64_t address) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  if (code.empty() || !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(),
                                                                  code.size(), &decoded))) {
    return std::nullopt;
  }
  Instruction instruction{
      .flow = flow_of(decoded), .length = decoded.length, .stack_write = stack_write_of(decoded)};
  const std::uint64_t next = address + decoded.length;
  if (decoded.raw.imm[0].is_relative != 0) {
    instruction.target = next + decoded.raw.imm[0].value.u;
  } else if (instruction.flow != Flow::next && is_rip_relative(decoded)) {
    instruction.target_slot = next + static_cast<std::uint64_t>(decoded.raw.disp.value);
  }
  return instruction;
}

}  // namespace lbrsim::binary
