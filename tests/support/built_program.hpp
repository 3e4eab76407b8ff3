#pragma once

#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {

/// A fixture: `program` from the real compiler, in which main calls hidden_mid, that hidden_leaf,
/// and that strlen; and captures of it that are made by hand.
struct BuiltProgram : Scratch {
  static constexpr std::uint64_t base = 0x5500'0000'0000;
  static constexpr const char* build_id = "0123456789abcdef0123456789abcdef01234567";

  /// With -DLATER it is another build, whose code lies further on.
  void build(const std::string& flags = "") const;
  /// Where the first instruction that matches, at or after `label` in objdump's listing, is mapped.
  std::uint64_t address_in(const std::string& label, const std::string& pattern = ".") const;

  /// The whole file at `base`.
  perfdata::Mmap mapping(const std::string& id = build_id) const;
  /// Writes perf.data, with a sample at each address after `records`.
  void record(std::vector<perfdata::Record> records, const std::vector<std::uint64_t>& ips) const;
  /// The name of each frame of perf.data, with a blank after it.
  Outcome names(const std::string& flags = "") const;

  /// The shell lines that `names` runs.
  static std::string names_command(const std::string& flags);

  std::string path = folder / "program";
};

}  // namespace lbrsim::test
