#include "binary/code/return_address.hpp"

#include "binary/code/skimmer.hpp"
#include "binary/elf/elf_file.hpp"

namespace lbrsim::binary {

unsigned length_of_call_before(LinkAddress return_address, LinkAddress function_start,
                               const ElfFile& elf) {
  // It remembers only what the decoder has said, which holds for every binary.
  static thread_local Skimmer skimmer;
  for (LinkAddress at = function_start; at < return_address;) {
    const auto instruction = skimmer.valid_shape_of(elf.bytes_at(at));
    if (!instruction) break;
    at = at + instruction->length;
    if (at == return_address && instruction->flow == Flow::call) return instruction->length;
  }
  return 0;
}

}  // namespace lbrsim::binary
