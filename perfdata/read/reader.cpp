#include "perfdata/read/reader.hpp"

#include <fmt/core.h>

#include <deque>
#include <filesystem>

#include "base/errors.hpp"
#include "perfdata/format/trace.hpp"
#include "perfdata/read/deferred_callchains.hpp"
#include "perfdata/read/header.hpp"
#include "perfdata/read/record_stream.hpp"
#include "perfdata/read/round_sorter.hpp"
#include "perfdata/read/trace_index.hpp"

namespace lbrsim::perfdata {
namespace {

/// Without round markers everything waits for the end of the file, up to this much.
constexpr std::uint64_t max_waiting_bytes = 1U << 30U;
/// How much is read from one file of a folder before it is the next one's turn.
constexpr std::uint64_t turn_bytes = 2U << 20U;

InputFile open_main_file(const std::string& path, const Descriptor* copy) {
  if (copy != nullptr) return {*copy, path == "-" ? "standard input" : path};
  std::error_code ignored;
  if (path == "-" || !std::filesystem::is_directory(path, ignored)) return InputFile(path);
  // A case folder is accepted in place of its capture.
  for (const char* name : {"/data", "/perf.data"}) {
    if (std::filesystem::is_regular_file(path + name, ignored)) return InputFile(path + name);
  }
  throw InputError::in_file(path, "is a folder that holds neither 'data' nor 'perf.data'");
}

struct QueuedRecord {
  HeldRecord held;
  Stamp stamp;
};

/// The word `distance` bytes from the start of a record, even if that is past its end.
std::uint64_t word_at(const HeldRecord& record, std::size_t distance) {
  const Bytes block = *record.block;
  const auto position = static_cast<std::size_t>(record.raw.bytes.data() - block.data()) + distance;
  std::uint64_t word = 0;
  if (position + sizeof(word) <= block.size()) std::memcpy(&word, &block[position], sizeof(word));
  return word;
}

}  // namespace

void Source::make_repeatable() {
  std::error_code ignored;
  if (copy_ || (path_ != "-" && std::filesystem::is_directory(path_, ignored))) return;
  InputFile file(path_);
  if (!file.size()) copy_ = std::make_shared<const Descriptor>(file.spool());
}

class Reader::State {
 public:
  State(InputFile file, Metadata& header) : metadata(header) {
    const auto end = read_header(file, metadata, header_warnings_);
    metadata.audience = file.audience();
    decoder_.index_events();
    const std::string main_path = file.name();
    add_stream(std::move(file), end);
    if (metadata.opaque_features.contains(feature::directory)) {
      for (unsigned index = 0;; ++index) {
        const std::string path = fmt::format("{}.{}", main_path, index);
        if (!std::filesystem::exists(path)) break;
        InputFile part(path);
        metadata.audience.narrow_to(part.audience());
        add_stream(std::move(part), std::nullopt);
      }
    }
    // A pipe's header is the records before the kernel's first.
    while (metadata.is_pipe && !seen_kernel_record_ && read_one()) {
    }
    if (metadata.events.empty()) throw InputError::in_file(name(), "describes no event");
  }

  const std::string& name() const { return streams_.front().name(); }

  const Record* next() {
    for (;;) {
      if (deferred_.has_ready()) return deliver(deferred_.pop());
      if (overtaken_ != nullptr) return deliver(*std::exchange(overtaken_, nullptr));
      const QueuedRecord* waiting = next_in_order();
      if (waiting == nullptr) {
        deferred_.give_up_all();
        if (!deferred_.has_ready()) return nullptr;
        continue;
      }
      deliver(*waiting);
      if (deferred_.take(record_, {stored, name(), waiting->held.raw.offset})) continue;
      if (!deferred_.has_ready()) return &record_;
      overtaken_ = waiting;
    }
  }

  const TraceInfo& trace_info() {
    while (trace_info_.kind == TraceKind::other && !seen_kernel_record_ &&
           statistics_.trace_bytes == 0 && read_one()) {
    }
    return trace_info_;
  }

  TraceIndex index_trace() {
    TraceIndex index;
    main_stream().look_ahead([&] { index = perfdata::index_trace(main_stream(), decoder_); });
    return index;
  }

  RecordStream& main_stream() { return streams_.front(); }

  double progress() const {
    std::uint64_t done = 0;
    for (const RecordStream& stream : streams_) done += stream.position();
    return total_bytes_ == 0 ? 0 : static_cast<double>(done) / static_cast<double>(total_bytes_);
  }

  ReadStatistics statistics() const {
    ReadStatistics result = statistics_;
    result.late_records = sorter_.late_count();
    result.unfinished_callchains = deferred_.given_up_count();
    return result;
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> lines = header_warnings_;
    for (const RecordStream& stream : streams_) {
      if (const auto offset = stream.torn_at()) {
        lines.push_back(
            fmt::format("{}: byte {}: the records are cut short here; those before were read",
                        stream.name(), *offset));
      }
    }
    const auto count = [&](std::uint64_t number, std::string_view what) {
      if (number > 0) lines.push_back(fmt::format("{}: records {}: {}", name(), what, number));
    };
    count(statistics_.unknown_records, "of unknown types, skipped");
    count(statistics_.orphan_records, "that belong to no event, skipped");
    count(sorter_.late_count(), "out of time order");
    count(deferred_.given_up_count(), "of samples whose deferred user stack never came");
    return lines;
  }

  Metadata& metadata;
  Bytes stored;
  TraceHandler trace_handler;

 private:
  /// Valid until the next call.
  const QueuedRecord* next_in_order() {
    for (;;) {
      if (std::exchange(has_untimed_, false)) return &untimed_;
      if (const QueuedRecord* released = sorter_.pop()) {
        waiting_bytes_ -= released->held.raw.bytes.size() + sizeof(QueuedRecord);
        return released;
      }
      if (ended_) return nullptr;
      if (!read_one()) {
        ended_ = true;
        sorter_.release_all();
      }
    }
  }

  void add_stream(InputFile file, std::optional<std::uint64_t> end) {
    total_bytes_ += file.size().value_or(0);
    turns_.push_back(&streams_.emplace_back(std::move(file), end));
  }

  /// Returns false at the end of the input.
  bool read_one() {
    while (!turns_.empty()) {
      RecordStream& stream = *turns_.front();
      auto record = stream.next();
      if (!record) {
        turns_.pop_front();
        continue;
      }
      turn_used_ += record->raw.bytes.size();
      if (turn_used_ >= turn_bytes) {
        turn_used_ = 0;
        turns_.pop_front();
        turns_.push_back(&stream);
      }
      const std::uint32_t type = record->raw.header().type;
      if (type >= 1 && type <= last_known_kernel_record) {
        take_kernel_record(*std::move(record));
      } else {
        take_user_record(record->raw, stream);
      }
      return true;
    }
    return false;
  }

  void take_kernel_record(HeldRecord held) {
    seen_kernel_record_ = true;
    const auto stamp = decoder_.stamp(held.raw);
    if (!stamp) {
      ++statistics_.orphan_records;
      return;
    }
    // Without times on the other records, sorting the samples would part them from their mappings.
    const bool timed = stamp->time != 0 && stamp->time != ~std::uint64_t{0} &&
                       metadata.events.front().attr.sample_id_all != 0;
    if (!timed) {
      untimed_ = {std::move(held), *stamp};
      has_untimed_ = true;
      return;
    }
    waiting_bytes_ += held.raw.bytes.size() + sizeof(QueuedRecord);
    sorter_.push(stamp->time, {std::move(held), *stamp});
    if (waiting_bytes_ > max_waiting_bytes) sorter_.release_older_half();
  }

  void take_user_record(const RawRecord& raw, RecordStream& stream) {
    const std::uint32_t type = raw.header().type;
    if (type == user_record::finished_round) {
      if (streams_.size() == 1) sorter_.end_round();
    } else if (type == user_record::tracing_data) {
      stream.skip_payload(raw.body("tracing data record").u32());
    } else if (type == user_record::auxtrace) {
      take_trace_buffer(raw.body("trace record"), stream);
    } else if (type == user_record::auxtrace_info) {
      trace_info_ = decode_trace_info(raw.body("trace description"));
    } else if (type < user_record::first || type > user_record::last_known) {
      ++statistics_.unknown_records;
    } else {
      read_header_record(raw, decoder_, metadata);
    }
  }

  void take_trace_buffer(const ByteReader& body, RecordStream& stream) {
    const std::uint64_t size = ByteReader(body).u64();
    TraceBuffer buffer = decode_trace_buffer(body);
    statistics_.trace_bytes += size;
    ByteWriter content;
    stream.skip_payload(size, trace_handler ? &content : nullptr);
    buffer.content = content.bytes();
    if (trace_handler) trace_handler(trace_info_, buffer);
  }

  const Record* deliver(const QueuedRecord& waiting) {
    RawRecord raw = waiting.held.raw;
    if (reinterpret_cast<std::uintptr_t>(raw.bytes.data()) % sizeof(std::uint64_t) != 0) {
      aligned_.assign(raw.bytes.begin(), raw.bytes.end());
      raw.bytes = aligned_;
    }
    stored = raw.bytes;
    decoder_.decode(raw, waiting.stamp, record_);
    auto* sample = std::get_if<Sample>(&record_);
    if (sample != nullptr && sample->branches.data() != nullptr) {
      const std::byte* first = std::as_bytes(sample->branches).data();
      sample->first_target_slot = word_at(
          waiting.held, static_cast<std::size_t>(first - stored.data()) + offsetof(Branch, to));
    }
    return &record_;
  }

  const Record* deliver(DeferredCallchains::Whole sample) {
    aligned_ = std::move(sample.bytes);
    stored = aligned_;
    decoder_.decode({stored, name()}, sample.stamp, record_);
    return &record_;
  }

  std::vector<std::string> header_warnings_;
  RecordDecoder decoder_{metadata.events};
  std::deque<RecordStream> streams_;
  std::deque<RecordStream*> turns_;
  std::uint64_t turn_used_ = 0;
  std::uint64_t total_bytes_ = 0;
  bool seen_kernel_record_ = false;
  bool ended_ = false;

  TraceInfo trace_info_;
  RoundSorter<QueuedRecord> sorter_;
  std::uint64_t waiting_bytes_ = 0;
  QueuedRecord untimed_;
  bool has_untimed_ = false;
  DeferredCallchains deferred_;
  /// A record that has to let samples of `deferred_` go first.
  const QueuedRecord* overtaken_ = nullptr;

  std::vector<std::byte> aligned_;
  Record record_;
  ReadStatistics statistics_;
};

Reader::Reader(Source source)
    : source_(std::move(source)), metadata_(std::make_unique<Metadata>()) {
  rewind();
}
Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;
Reader::~Reader() = default;

void Reader::rewind() {
  *metadata_ = {};
  state_ = std::make_unique<State>(open_main_file(source_.path_, source_.copy_.get()), *metadata_);
}

const std::string& Reader::name() const { return state_->name(); }
const Metadata& Reader::metadata() const { return *metadata_; }
const Record* Reader::next() { return state_->next(); }
void Reader::handle_traces(TraceHandler handler) { state_->trace_handler = std::move(handler); }
const TraceInfo& Reader::trace_info() { return state_->trace_info(); }
TraceIndex Reader::index_trace() { return state_->index_trace(); }
std::vector<std::byte> Reader::read_trace(std::uint64_t position, std::uint64_t size) {
  return state_->main_stream().read_at(position, size);
}
Bytes Reader::stored_bytes() const { return state_->stored; }
double Reader::progress() const { return state_->progress(); }
ReadStatistics Reader::statistics() const { return state_->statistics(); }
std::vector<std::string> Reader::warnings() const { return state_->warnings(); }

}  // namespace lbrsim::perfdata
