#include "perfdata/live/owned_record.hpp"

namespace lbrsim::perfdata {

OwnedRecord::OwnedRecord(Record record) : record_(std::move(record)) {
  if (auto* sample = std::get_if<Sample>(&record_)) keep_sample(*sample);
  if (auto* mmap = std::get_if<Mmap>(&record_)) keep_text(mmap->path);
  if (auto* comm = std::get_if<Comm>(&record_)) keep_text(comm->name);
}

void OwnedRecord::keep_sample(Sample& sample) {
  words_.reserve(sample.counter_words.size() + sample.callchain.size() + sample.registers.size());
  for (auto* words : {&sample.counter_words, &sample.callchain, &sample.registers}) {
    words_.insert(words_.end(), words->begin(), words->end());
    *words = std::span(words_).last(words->size());
  }
  branches_.assign(sample.branches.begin(), sample.branches.end());
  sample.branches = branches_;
  sample.branch_counters = {};
  stack_.assign(sample.stack.begin(), sample.stack.end());
  sample.stack = stack_;
}

void OwnedRecord::keep_text(std::string_view& text) {
  text_.assign(text.begin(), text.end());
  text = {text_.data(), text_.size()};
}

std::size_t OwnedRecord::heap_bytes() const {
  return std::span(words_).size_bytes() + std::span(branches_).size_bytes() + text_.size() +
         stack_.size();
}

}  // namespace lbrsim::perfdata
