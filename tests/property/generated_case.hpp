#pragma once

#include <string>
#include <vector>

#include "base/files/folder.hpp"
#include "replay/resolver.hpp"
#include "sim/generator/program.hpp"

// For the properties that run a generated program and resolve its capture.

namespace lbrsim::test {

/// A generated program's case folder, which is gone with this object.
class GeneratedCase {
 public:
  explicit GeneratedCase(const sim::GeneratedProgram& program);

  std::string folder() const { return scratch_ / "case"; }
  std::string capture() const { return scratch_ / "case/perf.data"; }
  std::uint64_t samples() const { return samples_; }

 private:
  TemporaryFolder scratch_;
  std::uint64_t samples_;
};

/// A frame, apart from where its binary was loaded.
struct PlacedFrame {
  std::string binary;
  FileOffset offset{};
  replay::Origin origin{};
  std::uint16_t confidence = 0;

  bool operator==(const PlacedFrame&) const = default;
};

struct PlacedStack {
  std::uint32_t tid = 0;
  std::uint64_t time = 0;
  std::vector<PlacedFrame> frames;

  bool operator==(const PlacedStack&) const = default;
  std::string text() const;
};

/// One for each sample.
std::vector<PlacedStack> resolved_stacks(const std::string& capture, std::string_view stitcher);

/// Fails the property at the first sample that differs.
void require_same_stacks(const std::vector<PlacedStack>& before,
                         const std::vector<PlacedStack>& after, std::string_view stitcher);

}  // namespace lbrsim::test
