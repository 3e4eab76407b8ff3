#include "binary/elf/mini_debug_info.hpp"

#include <lzma.h>

#include <new>
#include <vector>

namespace lbrsim::binary {
namespace {

/// Far above any symbol table, and it keeps a damaged section from filling the memory.
constexpr std::size_t most_unpacked_bytes = std::size_t{1} << 29U;
constexpr std::size_t unpacking_step_bytes = std::size_t{1} << 18U;

}  // namespace

std::unique_ptr<ElfFile> unpack_mini_debug_info(const ElfFile& elf) {
  const std::span<const std::uint8_t> packed = elf.bytes_of(mini_debug_section);
  if (packed.empty()) return nullptr;
  lzma_stream stream{};
  const std::unique_ptr<lzma_stream, decltype(&lzma_end)> owner(&stream, &lzma_end);
  lzma_ret status = lzma_stream_decoder(&stream, most_unpacked_bytes, 0);
  stream.next_in = packed.data();
  stream.avail_in = packed.size();
  std::vector<std::uint8_t> image;
  while (status == LZMA_OK && stream.total_out < most_unpacked_bytes) {
    image.resize(stream.total_out + unpacking_step_bytes);
    stream.next_out = &image[stream.total_out];
    stream.avail_out = unpacking_step_bytes;
    status = lzma_code(&stream, LZMA_FINISH);
  }
  if (status == LZMA_MEM_ERROR) throw std::bad_alloc();
  return status == LZMA_STREAM_END ? ElfFile::copy_of(std::span(image).first(stream.total_out))
                                   : nullptr;
}

}  // namespace lbrsim::binary
