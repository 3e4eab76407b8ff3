#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files/bytes.hpp"
#include "perfdata/format/branch.hpp"

namespace lbrsim::sim {

/// How often each branch of a plain-branch case was really taken. docs/formats.md describes the
/// file.
struct TrueCounts {
  /// As the capture's mappings name it.
  struct File {
    std::string path;
    /// For generated code, the process that mapped it; otherwise 0.
    std::uint32_t pid = 0;

    static File of_mapping(std::string_view path, std::uint32_t pid) {
      return {std::string(path), path == "//anon" ? pid : 0};
    }
    auto operator<=>(const File&) const = default;
  };

  /// The same in every process that maps the file. File 0 stands for no mapping; there, as in
  /// generated code and the kernel, the offset is the address.
  struct Place {
    std::uint32_t file = 0;
    std::uint64_t offset = 0;

    auto operator<=>(const Place&) const = default;
  };

  struct Branch {
    Place from;
    Place to;
    perfdata::BranchType type = perfdata::BranchType::unknown;

    auto operator<=>(const Branch&) const = default;
  };

  /// Straight code, from the target of one taken branch to the source of the next.
  struct Run {
    Place first;
    Place last;
    bool follows_return = false;

    auto operator<=>(const Run&) const = default;
  };

  /// A process that could not hand in its counts, and the times in the capture that they are of.
  struct Uncounted {
    std::uint32_t pid = 0;
    std::uint64_t since = 0;
    std::uint64_t until = 0;
  };

  std::vector<File> files{1};
  std::map<Branch, std::uint64_t> branches;
  std::map<Run, std::uint64_t> runs;
  std::vector<Uncounted> uncounted;

  /// Whether the counts include what that process did at that time.
  bool covers(std::uint32_t pid, std::uint64_t time) const;

  /// Absent if the case has no such file.
  static std::optional<TrueCounts> load(const std::string& folder);
  static TrueCounts decode(Bytes content, std::string_view name);
  ByteWriter encode() const;
};

}  // namespace lbrsim::sim
