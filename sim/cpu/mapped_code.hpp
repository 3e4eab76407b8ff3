#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "binary/elf/elf_file.hpp"
#include "perfdata/format/records.hpp"

namespace lbrsim::sim {

/// Whether `code` starts with what the driver's software filter lets through in a call stack.
bool starts_with_call(std::span<const std::uint8_t> code);

/// The code of real processes, for the driver's software filter to read.
class MappedCode {
 public:
  /// Copies the file's code, since a program may rewrite the file later.
  void add_file(const std::string& path, const binary::ElfFile& file);
  /// Takes note of a mapping, a fork, an exec or an exit.
  void follow(const perfdata::Record& record);
  void unmap(std::uint32_t pid, Address start, std::uint64_t length);

  /// Generated code and missing files cannot be read here, and are taken to be unchanged.
  bool holds_call(std::uint32_t pid, Address address);

 private:
  struct File {
    FileOffset start{};
    std::vector<std::uint8_t> code;
    std::unordered_map<FileOffset, bool> verdicts;
  };
  struct Region {
    Address end{};
    FileOffset offset{};
    File* file = nullptr;
  };
  struct Process {
    std::map<Address, Region> regions;
    std::set<std::uint32_t> threads;
  };

  std::map<std::string, File, std::less<>> files_;
  std::map<std::uint32_t, Process> processes_;
};

}  // namespace lbrsim::sim
