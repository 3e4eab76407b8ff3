#pragma once

#include <map>
#include <vector>

#include "binary/address.hpp"

namespace lbrsim::binary {

class Module;

struct Mapping {
  Address start{};
  Address end{};
  FileOffset offset{};  // of `start`
  Module* module = nullptr;
  /// A capture with stack copies has the mappings of data too.
  bool is_executable = true;

  FileOffset offset_of(Address address) const { return offset + (address - start); }
};

/// What is mapped where in one process.
class AddressSpace {
 public:
  /// A new mapping replaces whatever it covers, as mmap does. Returns whether it covered anything.
  bool map(const Mapping& mapping);
  /// Returns whether anything was mapped there.
  bool unmap(Address start, Address end);
  const Mapping* find(Address address) const;
  /// The mappings that overlap the range, cut to it.
  std::vector<Mapping> within(Address start, Address end) const;
  const std::map<Address, Mapping>& by_start() const { return mappings_; }

 private:
  std::map<Address, Mapping>::const_iterator first_ending_after(Address address) const;

  std::map<Address, Mapping> mappings_;
};

}  // namespace lbrsim::binary
