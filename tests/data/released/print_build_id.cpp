// print_build_id BINARY

#include <cstdio>

#include "binary/elf/elf_file.hpp"
#include "binary/memory/address_space.hpp"

int main(int /*count*/, char** words) {
  const auto file = lbrsim::binary::ElfFile::open(words[1]);
  if (!file || lbrsim::binary::AddressSpace().find(lbrsim::Address{1}) != nullptr) return 1;
  std::printf("%s %s\n", file->build_id().c_str(), lbrsim::binary::hexadecimal_of("AB").c_str());
}
