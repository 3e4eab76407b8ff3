#include "binary/code/branch_fit.hpp"

#include <elf.h>

#include "binary/code/instruction.hpp"

namespace lbrsim::binary {
namespace {

bool is_in_code(const SeenBranch& branch, const ElfFile& code) {
  const auto address = code.link_address(branch.from);
  // At address 0 a target is its own distance.
  const auto instruction = address ? decode_instruction(code.bytes_at(*address), 0) : std::nullopt;
  if (!instruction) return false;
  const bool is_of_its_kind =
      branch.is_call ? instruction->flow == Flow::call : instruction->flow != Flow::next;
  return is_of_its_kind &&
         (!instruction->target || !branch.distance || instruction->target == branch.distance);
}

}  // namespace

bool BranchFit::can_judge(const ElfFile& code) { return code.machine() == EM_X86_64; }

void BranchFit::add(const ElfFile& code, const SeenBranch& branch) {
  if (sites_.insert(branch.from).second && !is_in_code(branch, code)) ++misfits_;
}

}  // namespace lbrsim::binary
