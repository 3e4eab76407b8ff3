#include <algorithm>
#include <csignal>
#include <map>
#include <stdexcept>

#include "tests/profiler/profile.hpp"

namespace lbrsim::test {
namespace {

using Sample = ProfiledSample;
using Mutation = void (*)(Sample& sample, const Sample& previous);

constexpr std::size_t full_ring = 32;
constexpr std::uint64_t lowest_library_address = 0x7000'0000'0000;

bool is_one_in_a_hundred(const Sample& sample) { return sample.number % 100 == 99; }
bool is_in_library(const Place& place) { return place.address >= lowest_library_address; }

void lose_outermost(Sample& sample) {
  if (!sample.calls.empty()) sample.calls.pop_back();
  sample.is_complete = false;
}

void add_leaf_as_outermost(Sample& sample) {
  sample.calls.push_back(sample.leaf);
  sample.is_complete = false;
}

const std::map<std::string_view, Mutation> of_samples{
    {"prints-no-frames", [](Sample& sample, const Sample&) { sample.has_frames = false; }},
    {"loses-a-quarter",
     [](Sample& sample, const Sample&) { sample.copies = sample.number % 4 == 3 ? 0 : 1; }},
    {"loses-each-thousandth",
     [](Sample& sample, const Sample&) { sample.copies = sample.number % 1000 == 999 ? 0 : 1; }},
    {"stops-after-one",
     [](Sample& sample, const Sample&) { sample.copies = sample.number == 0 ? 1 : 0; }},
    {"repeats-each", [](Sample& sample, const Sample&) { sample.copies = 2; }},
    {"repeats-one-and-loses-the-next",
     [](Sample& sample, const Sample&) {
       if (sample.number % 100 == 98) sample.copies = 2;
       if (is_one_in_a_hundred(sample)) sample.copies = 0;
     }},
    {"loses-kernel-samples",
     [](Sample& sample, const Sample&) { sample.copies = sample.kernel.empty() ? 1 : 0; }},
    {"merges-threads", [](Sample& sample, const Sample&) { sample.tid = sample.pid; }},
    {"dies-on-a-full-ring",
     [](Sample& sample, const Sample&) {
       if (sample.calls.size() >= full_ring) std::raise(SIGKILL);
     }},
};

const std::map<std::string_view, Mutation> of_frames{
    {"has-no-calls",
     [](Sample& sample, const Sample&) {
       sample.calls.clear();
       sample.is_complete = false;
     }},
    {"takes-the-leaf-from-the-ring",
     [](Sample& sample, const Sample&) {
       if (!sample.calls.empty()) sample.leaf = sample.newest_target;
     }},
    {"moves-the-leaf-on",
     [](Sample& sample, const Sample&) {
       if (sample.leaf.length > 1) ++sample.leaf.address;
     }},
    {"lags-by-a-sample",
     [](Sample& sample, const Sample& previous) {
       if (sample.number > 0) sample.leaf = previous.leaf;
     }},
    {"rarely-loses-the-root",
     [](Sample& sample, const Sample&) {
       if (is_one_in_a_hundred(sample)) lose_outermost(sample);
     }},
    {"rarely-adds-a-frame",
     [](Sample& sample, const Sample&) {
       if (is_one_in_a_hundred(sample)) add_leaf_as_outermost(sample);
     }},
    {"cuts-deep-stacks",
     [](Sample& sample, const Sample&) {
       if (sample.calls.size() >= full_ring) lose_outermost(sample);
     }},
    {"loses-the-root-of-threads",
     [](Sample& sample, const Sample&) {
       if (sample.tid != sample.pid) lose_outermost(sample);
     }},
    {"reverses-the-ring",
     [](Sample& sample, const Sample&) { std::ranges::reverse(sample.calls); }},
    {"rarely-swaps-two-frames",
     [](Sample& sample, const Sample&) {
       if (is_one_in_a_hundred(sample) && sample.calls.size() > 1)
         std::swap(sample.calls[0], sample.calls[1]);
     }},
    {"collapses-recursion",
     [](Sample& sample, const Sample&) {
       const auto repeats = std::ranges::unique(sample.calls, {}, &Place::address);
       sample.calls.erase(repeats.begin(), repeats.end());
     }},
    {"skips-libraries",
     [](Sample& sample, const Sample&) { std::erase_if(sample.calls, is_in_library); }},
    {"is-a-byte-off",
     [](Sample& sample, const Sample&) {
       for (Place& call : sample.calls) --call.address;
     }},
    {"keeps-the-previous-root",
     [](Sample& sample, const Sample& previous) {
       if (sample.calls.size() >= full_ring && !previous.calls.empty())
         sample.calls.push_back(previous.calls.back());
     }},
    {"doubles-the-leaf-in-the-kernel",
     [](Sample& sample, const Sample&) {
       if (!sample.kernel.empty()) sample.calls.insert(sample.calls.begin(), sample.leaf);
     }},
    {"garbles-kernel-frames",
     [](Sample& sample, const Sample&) {
       if (!sample.kernel.empty()) sample.kernel.front().address += 0x40;
     }},
};

const std::map<std::string_view, Mutation> of_claims{
    {"claims-every-stack-whole", [](Sample& sample, const Sample&) { sample.is_complete = true; }},
    {"guesses-the-root",
     [](Sample& sample, const Sample&) {
       if (!sample.is_complete && !sample.calls.empty()) sample.outer_calls = {sample.calls.back()};
     }},
    {"splits-off-the-root",
     [](Sample& sample, const Sample&) {
       if (!sample.is_complete || sample.calls.empty()) return;
       sample.outer_calls = {sample.calls.back()};
       lose_outermost(sample);
     }},
    {"misses-exec",
     [](Sample& sample, const Sample& previous) {
       if (sample.number > 0 && !is_in_library(sample.leaf) && !is_in_library(previous.leaf))
         sample.leaf.file = previous.leaf.file;
     }},
    {"forgets-the-sites",
     [](Sample& sample, const Sample&) {
       for (Place& call : sample.calls) call.is_guess = true;
     }},
    {"names-the-callee",
     [](Sample& sample, const Sample&) {
       if (!sample.calls.empty()) sample.calls.front().function = sample.leaf.function;
     }},
    {"names-the-kernel-after-its-caller",
     [](Sample& sample, const Sample&) {
       if (!sample.kernel.empty()) sample.kernel.front().function = sample.leaf.function;
     }},
    {"has-no-names-in-libraries",
     [](Sample& sample, const Sample&) {
       if (is_in_library(sample.leaf)) sample.leaf.function = "[unknown]";
     }},
    {"puts-libraries-in-the-program",
     [](Sample& sample, const Sample&) {
       if (!sample.calls.empty() && sample.is_complete) sample.leaf.file = sample.calls.back().file;
     }},
};

}  // namespace

void mutate(std::string_view mutant, ProfiledSample& sample, const ProfiledSample& previous) {
  for (const auto* mutations : {&of_samples, &of_frames, &of_claims}) {
    if (const auto found = mutations->find(mutant); found != mutations->end()) {
      found->second(sample, previous);
      return;
    }
  }
  throw std::invalid_argument("no such mutant");
}

}  // namespace lbrsim::test
