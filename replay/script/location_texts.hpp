#pragma once

#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "replay/process/frame.hpp"

namespace lbrsim::replay {

/// A text for each location, made once, and kept close together so that whole stacks copy fast.
class LocationTexts {
 public:
  /// Appends the text of each frame. `make` gives that of a location which has none yet, and must
  /// not give an empty one.
  template <typename Make>
  void append(std::span<const Frame> frames, std::string& output, Make make) {
    std::size_t size = 0;
    for (const Frame& frame : frames) {
      const std::size_t number = index(frame.location);
      if (number >= spans_.size() || spans_[number].size == 0) [[unlikely]]
        add(number, make(frame.location));
      size += spans_[number].size;
    }
    const std::size_t start = output.size();
    output.resize(start + size + block_bytes);
    char* end = output.data() + start;
    for (const Frame& frame : frames) {
      const Span span = spans_[index(frame.location)];
      const char* text = texts_.data() + span.start;
      for (std::size_t copied = 0; copied < span.size; copied += block_bytes)
        std::memcpy(end + copied, text + copied, block_bytes);
      end += span.size;
    }
    output.resize(start + size);
  }

 private:
  /// Copying whole blocks needs no call and mispredicts less. Both buffers have one to spare.
  static constexpr std::size_t block_bytes = 64;

  struct Span {
    std::uint64_t start : 40 = 0;
    std::uint64_t size : 24 = 0;
  };

  void add(std::size_t number, std::string text) {
    constexpr std::uint64_t max_size = (1U << 24U) - 1;
    constexpr std::uint64_t max_start = (std::uint64_t{1} << 40U) - 1;
    if (number >= spans_.size()) spans_.resize(number + 1);
    if (text.size() > max_size) text.replace(max_size - 1, text.size(), "\n");
    const std::size_t start = texts_.size() - block_bytes;
    spans_[number] = {start & max_start, text.size() & max_size};
    texts_.insert(start, text);
  }

  std::vector<Span> spans_;  // by location
  std::string texts_ = std::string(block_bytes, '\0');
};

}  // namespace lbrsim::replay
