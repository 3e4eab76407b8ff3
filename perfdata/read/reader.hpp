#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/files/descriptor.hpp"
#include "perfdata/format/metadata.hpp"
#include "perfdata/format/records.hpp"

namespace lbrsim::perfdata {

struct TraceBuffer;
struct TraceIndex;
struct TraceInfo;

/// Where a capture is: a file, a folder from `perf record --threads`, a pipe, or "-".
class Source {
 public:
  explicit Source(std::string path) : path_(std::move(path)) {}

  /// For a pipe that has already been copied to a file.
  Source(std::string path, Descriptor copy)
      : path_(std::move(path)), copy_(std::make_shared<const Descriptor>(std::move(copy))) {}

  const std::string& path() const { return path_; }
  /// Lets several readers open this source, by copying a pipe to a temporary file.
  void make_repeatable();

 private:
  friend class Reader;
  std::string path_;
  std::shared_ptr<const Descriptor> copy_;
};

/// What a reader passed over, or had to make do with.
struct ReadStatistics {
  std::uint64_t unknown_records = 0;
  std::uint64_t orphan_records = 0;  // their id belongs to no event
  std::uint64_t late_records = 0;    // delivered out of time order
  std::uint64_t trace_bytes = 0;     // of Intel PT or BTS data
  /// Samples whose deferred user frames never came.
  std::uint64_t unfinished_callchains = 0;
};

/// Streams the records of a capture in time order. Memory follows the size of a round, not of the
/// file. Damage throws InputError; an early end is a warning. A sample with a deferred callchain
/// comes whole, and so only when its thread is back in user space.
class Reader {
 public:
  explicit Reader(Source source);
  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  ~Reader();

  const std::string& name() const;
  /// In a pipe, build ids can still arrive between records.
  const Metadata& metadata() const;

  /// Null at the end. The record and its views are valid until the next call.
  const Record* next();
  /// Has `next` hand over the buffers of a branch trace as it comes by them, in file order.
  using TraceHandler = std::function<void(const TraceInfo&, const TraceBuffer&)>;
  void handle_traces(TraceHandler handler);
  /// Call these before `next`. The first reads on to the description of the trace, if one comes
  /// before the kernel's records. The second goes through the whole input, for `read_trace`.
  const TraceInfo& trace_info();
  TraceIndex index_trace();
  std::vector<std::byte> read_trace(std::uint64_t position, std::uint64_t size);
  /// Starts again from the first record. The source must be repeatable.
  void rewind();
  /// The last record as it was stored, header included.
  Bytes stored_bytes() const;

  /// The share of the input that has been read; 0 for a pipe.
  double progress() const;
  ReadStatistics statistics() const;
  /// One line for each kind of trouble met so far.
  std::vector<std::string> warnings() const;

 private:
  class State;

  Source source_;
  std::unique_ptr<Metadata> metadata_;  // stays in place through a rewind
  std::unique_ptr<State> state_;
};

}  // namespace lbrsim::perfdata
