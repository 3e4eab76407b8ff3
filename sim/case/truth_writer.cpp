#include "sim/case/truth_writer.hpp"

#include <limits>

#include "base/errors.hpp"
#include "sim/case/truth_format.hpp"

namespace lbrsim::sim {
namespace {

using truth_format::Tag;

/// Beyond this the writer forgets, and may store a stack a second time.
constexpr std::size_t max_known_stacks = 400'000;

}  // namespace

TruthWriter::TruthWriter(const std::string& path) : file_(path) {
  record_.append(bytes_of(truth_format::magic));
  record_.u32(truth_format::version);
  write_record();
}

StackId TruthWriter::push(StackId outer, Address site) {
  if (known_.size() == max_known_stacks) known_.clear();
  const auto [entry, is_new] = known_.try_emplace({outer, site}, StackId{node_count_ + 1});
  if (!is_new) return entry->second;
  if (entry->second == unwritten_stack) {
    throw InputError::in_file(file_.name(), "cannot hold more than four billion frames");
  }
  ++node_count_;
  record_.put(Tag::node);
  record_.put(outer);
  record_.put(site);
  write_record();
  return entry->second;
}

void TruthWriter::write(const TrueSample& sample) {
  ++sample_count_;
  record_.put(Tag::sample);
  record_.u64(sample.time);
  record_.put(sample.ip);
  record_.u32(sample.pid);
  record_.u32(sample.tid);
  record_.put(sample.stack);
  write_record();
}

void TruthWriter::write(const TrueHistory& history) {
  const bool is_long = history.branches.size() > std::numeric_limits<std::uint8_t>::max();
  const auto put_list = [&](const auto& items) {
    is_long ? record_.u16(static_cast<std::uint16_t>(items.size()))
            : record_.u8(static_cast<std::uint8_t>(items.size()));
    record_.append(std::as_bytes(std::span(items)));
  };
  record_.put(is_long ? Tag::long_history : Tag::history);
  put_list(history.branches);
  put_list(history.loops);
  write_record();
}

void TruthWriter::finish() {
  record_.put(Tag::end);
  record_.u64(sample_count_);
  write_record();
  file_.commit();
}

void TruthWriter::write_record() {
  file_.write(record_.bytes());
  record_.clear();
}

}  // namespace lbrsim::sim
