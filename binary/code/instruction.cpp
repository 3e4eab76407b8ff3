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

bool is_far(const ZydisDecodedInstruction& decoded) {
  const ZydisInstructionCategory category = decoded.meta.category;
  return decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || category == ZYDIS_CATEGORY_SYSCALL ||
         category == ZYDIS_CATEGORY_SYSRET || category == ZYDIS_CATEGORY_INTERRUPT ||
         decoded.mnemonic == ZYDIS_MNEMONIC_IRETQ;
}

bool is_rip_relative(const ZydisDecodedInstruction& decoded) {
  return (decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 && decoded.raw.modrm.mod == 0 &&
         decoded.raw.modrm.rm == 5;
}

constexpr unsigned rsp_number = 4;

/// Whether the ModRM byte's `reg` field is the stack pointer; and its `rm` field, as a register.
bool reg_is_rsp(const ZydisDecodedInstruction& decoded) {
  return decoded.raw.modrm.reg == rsp_number && decoded.raw.rex.R == 0;
}

bool rm_is_rsp(const ZydisDecodedInstruction& decoded) {
  return decoded.raw.modrm.mod == 3 && decoded.raw.modrm.rm == rsp_number && decoded.raw.rex.B == 0;
}

/// For the classic two-operand encodings, in which one bit of the opcode gives the direction.
bool writes_rsp(const ZydisDecodedInstruction& decoded) {
  if (decoded.operand_width != 64 || (decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) == 0)
    return false;
  const bool has_immediate = decoded.raw.imm[0].size != 0;
  return has_immediate || (decoded.opcode & 2U) == 0 ? rm_is_rsp(decoded) : reg_is_rsp(decoded);
}

void describe_stack_write(const ZydisDecodedInstruction& decoded, Instruction& instruction) {
  const auto set = [&](StackWrite write, std::int64_t growth = 0) {
    instruction.stack_write = write;
    instruction.stack_growth = static_cast<std::int32_t>(growth);
  };
  const auto& immediate = decoded.raw.imm[0];
  const bool from_register = decoded.raw.modrm.mod == 3;
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ: set(StackWrite::adjust, 8); break;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ: set(StackWrite::adjust, -8); break;
    case ZYDIS_MNEMONIC_LEAVE: set(StackWrite::restore); break;
    case ZYDIS_MNEMONIC_LEA:
      if (reg_is_rsp(decoded)) set(StackWrite::restore);
      break;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_AND:
      if (!writes_rsp(decoded)) break;
      if (immediate.size == 0 || decoded.mnemonic == ZYDIS_MNEMONIC_AND) {
        set(StackWrite::resize);
      } else {
        set(StackWrite::adjust,
            decoded.mnemonic == ZYDIS_MNEMONIC_SUB ? immediate.value.s : -immediate.value.s);
      }
      break;
    case ZYDIS_MNEMONIC_XCHG:
    case ZYDIS_MNEMONIC_MOV:
      if (writes_rsp(decoded)) set(from_register ? StackWrite::copy : StackWrite::load);
      break;
    default: break;
  }
}

std::optional<Instruction::StackAddress> stack_address_of(const ZydisDecodedInstruction& decoded) {
  constexpr unsigned rbp_number = 5;
  if (decoded.operand_width != 64 || (decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) == 0)
    return std::nullopt;
  const auto& raw = decoded.raw;
  if (decoded.mnemonic == ZYDIS_MNEMONIC_MOV && raw.modrm.mod == 3 && raw.imm[0].size == 0) {
    const bool reads_rsp = (decoded.opcode & 2U) == 0 ? reg_is_rsp(decoded) : rm_is_rsp(decoded);
    return reads_rsp ? std::optional(Instruction::StackAddress{}) : std::nullopt;
  }
  if (decoded.mnemonic != ZYDIS_MNEMONIC_LEA || raw.rex.B != 0 || reg_is_rsp(decoded))
    return std::nullopt;
  const unsigned base = raw.modrm.rm == rsp_number ? raw.sib.base : raw.modrm.rm;
  if (base != rsp_number && (base != rbp_number || raw.modrm.mod == 0)) return std::nullopt;
  return Instruction::StackAddress{static_cast<std::int32_t>(raw.disp.value), base == rbp_number};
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
  Instruction instruction{.flow = flow_of(decoded), .length = decoded.length};
  instruction.is_far = is_far(decoded);
  instruction.is_transactional = decoded.meta.isa_ext == ZYDIS_ISA_EXT_RTM;
  describe_stack_write(decoded, instruction);
  instruction.stack_address = stack_address_of(decoded);
  instruction.displacement = {decoded.raw.disp.offset,
                              static_cast<std::uint8_t>(decoded.raw.disp.size / 8)};
  instruction.immediate = {decoded.raw.imm[0].offset,
                           static_cast<std::uint8_t>(decoded.raw.imm[0].size / 8)};
  // Where `mod` is 0, the SIB byte decides whether a displacement follows.
  instruction.has_free_index_byte = decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
                                    (decoded.attributes & ZYDIS_ATTRIB_HAS_SIB) != 0 &&
                                    decoded.raw.modrm.mod != 0;
  const std::uint64_t next = address + decoded.length;
  if (decoded.raw.imm[0].is_relative != 0) {
    instruction.target = next + decoded.raw.imm[0].value.u;
  } else if (instruction.flow != Flow::next && is_rip_relative(decoded)) {
    instruction.target_slot = next + static_cast<std::uint64_t>(decoded.raw.disp.value);
  } else if (decoded.mnemonic == ZYDIS_MNEMONIC_LEA && is_rip_relative(decoded)) {
    instruction.constant = next + static_cast<std::uint64_t>(decoded.raw.disp.value);
    instruction.is_constant_relative = true;
  } else if (decoded.raw.imm[0].size >= 32 && decoded.mnemonic != ZYDIS_MNEMONIC_CMP) {
    instruction.constant = decoded.raw.imm[0].value.u;
  }
  return instruction;
}

}  // namespace lbrsim::binary
