#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "perfdata/format/metadata.hpp"
#include "perfdata/format/records.hpp"

namespace lbrsim::test {

/// Each way of storing records that the reader knows.
enum class FileMode : std::uint8_t {
  file,
  pipe,
  compressed_file,
  compressed_pipe,
  /// The newer record, which states its length and is padded.
  compressed2_file,
  directory,
  compressed_directory,
};

inline constexpr std::array file_mode_names{"file",
                                            "pipe",
                                            "compressed file",
                                            "compressed pipe",
                                            "file with COMPRESSED2 records",
                                            "directory",
                                            "compressed directory"};

/// The choices that make one part of a capture. Those past the end are zero, and zero is always the
/// plainest choice, so any list is valid and a simpler list gives a simpler capture.
using DrawnWords = std::vector<std::uint64_t>;

struct GeneratedCapture {
  FileMode mode = FileMode::file;
  DrawnWords header;
  std::vector<DrawnWords> records;

  std::string description() const;
};

/// What a generated capture holds: one to three events with any fields, and records of every kind
/// in time order. A field that its event does not record keeps its default.
class CaptureContent {
 public:
  explicit CaptureContent(const GeneratedCapture& capture);
  CaptureContent(const CaptureContent&) = delete;
  CaptureContent& operator=(const CaptureContent&) = delete;
  ~CaptureContent() = default;

  perfdata::Metadata metadata;
  std::vector<perfdata::Record> records;

 private:
  class Draws;

  void draw_metadata(Draws& draws);
  perfdata::Record draw_record(Draws& draws);
  perfdata::Sample draw_sample(const perfdata::Stamp& stamp, Draws& draws);
  std::span<const std::uint64_t> draw_words(std::size_t count, Draws& draws);

  // What the records' views point to.
  std::deque<DrawnWords> words_;
  std::deque<std::vector<perfdata::Branch>> branches_;
  std::deque<std::string> texts_;
};

/// Every field that a file stores, on one line.
std::string text_of_record(const perfdata::Record& record);
std::string text_of_metadata(const perfdata::Metadata& metadata);

}  // namespace lbrsim::test
