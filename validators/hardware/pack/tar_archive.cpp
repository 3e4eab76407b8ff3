#include "validators/hardware/pack/tar_archive.hpp"

#include <fmt/core.h>
#include <tar.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/text/numbers.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::size_t tar_block_bytes = 512;
/// Many times what the largest validation takes.
constexpr std::uint64_t most_tar_bytes = 256U << 20U;

/// Numbers are octal text.
struct TarHeader {
  std::array<char, 100> name;
  std::array<char, 8> mode, user, group;
  std::array<char, 12> size, time;
  std::array<char, 8> checksum;
  char type;
  std::array<char, 100> target;
  std::array<char, 6> magic;
  std::array<char, 2> version;
  std::array<char, 247> unused;
};
static_assert(sizeof(TarHeader) == tar_block_bytes);

void put_tar_text(const std::string& text, std::span<char> field) {
  if (text.size() >= field.size()) throw InputError::in_file(text, "is too long a name to pack");
  std::ranges::copy(text, field.begin());
}

void put_octal(std::uint64_t number, std::span<char> field) {
  put_tar_text(fmt::format("{:0{}o}", number, field.size() - 1), field);
}

std::string tar_text(std::span<const char> field) {
  return {field.begin(), std::ranges::find(field, '\0')};
}

std::uint64_t checksum_of(TarHeader header) {
  header.checksum.fill(' ');
  std::uint64_t sum = 0;
  for (const std::byte one : bytes_of_value(header)) sum += std::to_integer<unsigned>(one);
  return sum;
}

std::vector<std::byte> decompressed_file(const std::string& path) {
  InputFile file(path);
  const auto refusal = [&](std::string_view cause) {
    return InputError::in_file(path, fmt::format("is no pack of lbrsim's: {}", cause));
  };
  if (file.size().value_or(0) > most_tar_bytes) throw refusal("it is too large");
  const std::vector<std::byte> stored = file.read_whole();
  const std::uint64_t size = ZSTD_getFrameContentSize(stored.data(), stored.size());
  if (size == ZSTD_CONTENTSIZE_ERROR) throw refusal("it is not compressed with zstd");
  if (size == ZSTD_CONTENTSIZE_UNKNOWN)
    throw refusal("another program has compressed it; unpack it, and name the folder");
  if (size > most_tar_bytes) throw refusal("it is too large");
  std::vector<std::byte> content(size);
  const std::size_t result = ZSTD_decompress(content.data(), size, stored.data(), stored.size());
  if (ZSTD_isError(result) != 0) {
    throw InputError::in_file(
        path, fmt::format("is damaged or cut short: {}", ZSTD_getErrorName(result)));
  }
  return content;
}

bool stays_inside(const std::filesystem::path& name) {
  return name.is_relative() && std::ranges::count(name, "..") == 0;
}

}  // namespace

void TarWriter::add_file(const std::string& name, Bytes content) {
  add_header(name, REGTYPE, content.size(), "");
  archive_.append(content);
  archive_.pad_to(tar_block_bytes);
}

void TarWriter::add_link(const std::string& name, const std::string& target) {
  add_header(name, SYMTYPE, 0, target);
}

void TarWriter::add_header(const std::string& name, char type, std::size_t size,
                           const std::string& target) {
  if (archive_.size() + size + 4 * tar_block_bytes > most_tar_bytes)
    throw InputError::in_file(name, "makes the pack too large");
  TarHeader header{.type = type, .version = {'0', '0'}};
  put_tar_text(name, header.name);
  put_tar_text(target, header.target);
  put_tar_text(TMAGIC, header.magic);
  put_octal(TUREAD | TUWRITE, header.mode);
  put_octal(0, header.user);
  put_octal(0, header.group);
  put_octal(0, header.time);
  put_octal(size, header.size);
  put_octal(checksum_of(header), header.checksum);
  archive_.put(header);
}

std::vector<std::byte> TarWriter::compressed() && {
  constexpr int level = 15;
  archive_.zeros(2 * tar_block_bytes);
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::vector<std::byte> stored(ZSTD_compressBound(archive_.size()));
  const std::size_t size = ZSTD_compress2(context.get(), stored.data(), stored.size(),
                                          archive_.bytes().data(), archive_.size());
  // With room for the worst case, only memory can be lacking.
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  stored.resize(size);
  return stored;
}

void read_tar(const std::string& path,
              const std::function<void(const std::string& name, Bytes content)>& take) {
  const std::vector<std::byte> archive = decompressed_file(path);
  ByteReader input(archive, path, 0, "tar archive");
  for (auto header = input.read<TarHeader>(); header.name[0] != '\0';
       header = input.read<TarHeader>()) {
    const auto size = parse_number<std::uint64_t>(tar_text(header.size), 8);
    if (!size || parse_number<std::uint64_t>(tar_text(header.checksum), 8) != checksum_of(header))
      input.fail("an entry's header is damaged");
    const Bytes content = input.take(round_up(*size, tar_block_bytes)).first(*size);
    const std::string name = tar_text(header.name);
    if (!stays_inside(name)) input.fail(fmt::format("the name {} leads out of it", name));
    if (header.type == REGTYPE) take(name, content);
  }
}

}  // namespace lbrsim::validators
