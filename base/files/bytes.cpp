#include "base/files/bytes.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"

namespace lbrsim {

void ByteReader::fail(std::string_view cause) const {
  throw InputError::at_offset(file_, file_offset_ + position_,
                              fmt::format("damaged {}: {}", structure_, cause));
}

void ByteReader::fail_short(std::uint64_t count, std::size_t element_size) const {
  const std::string need = element_size == 1
                               ? fmt::format("{} bytes", count)
                               : fmt::format("{} entries of {} bytes", count, element_size);
  fail(fmt::format("it needs {} but only {} bytes are left", need, remaining()));
}

void ByteWriter::append(Bytes bytes) { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }

}  // namespace lbrsim
