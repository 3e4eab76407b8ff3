#pragma once

#include <vector>

#include "perfdata/format/records.hpp"

namespace lbrsim::perfdata {

/// A record that outlasts the buffer it was read from. A sample's branch counters are left out.
class OwnedRecord {
 public:
  explicit OwnedRecord(Record record);
  OwnedRecord(OwnedRecord&&) = default;
  OwnedRecord& operator=(OwnedRecord&&) = default;
  ~OwnedRecord() = default;

  const Record& operator*() const { return record_; }
  /// Null if the record is of another kind.
  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&record_);
  }
  const Stamp& stamp() const { return stamp_of(record_); }
  std::size_t heap_bytes() const;

 private:
  void keep_sample(Sample& sample);
  void keep_text(std::string_view& text);

  Record record_;
  // Moving a vector, unlike a short string, keeps the views into it valid.
  std::vector<std::uint64_t> words_;
  std::vector<Branch> branches_;
  std::vector<char> text_;
  std::vector<std::byte> stack_;
};

}  // namespace lbrsim::perfdata
