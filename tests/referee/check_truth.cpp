// usage: check_truth CASE [EXAMPLES]
//
// Holds a traced case's truth against the frame-pointer chains in its capture, which the truth is
// not made from; or, if the program had witness.c preloaded, against libgcc's unwinder. Prints one
// JSON object, and that many disagreements to standard error.

#include <fmt/core.h>

#include <set>

#include "base/errors.hpp"
#include "base/text/json_writer.hpp"
#include "binary/code/instruction.hpp"
#include "binary/code/return_address.hpp"
#include "binary/module.hpp"
#include "replay/capture/replay.hpp"
#include "validators/score/case.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::test {
namespace {

using Frames = std::span<const replay::Frame>;

/// The context's marker and the ip come first.
constexpr std::size_t first_link = 2;

bool returns_to(const replay::Frame& call, const replay::Frame& word) {
  return binary::is_return_address(word.address, call.address, binary::usual_call_length);
}

class Referee {
 public:
  explicit Referee(const std::string& folder) : case_(folder) {}

  void judge(unsigned long examples) {
    for_each_scored([&](const auto& sample, Frames calls) { note_calls(sample, calls); });
    for_each_scored([&](const auto& sample, Frames calls) { note_kept_frames(sample, calls); });
    for_each_scored([&](const auto& sample, Frames calls) {
      if (has_witness_ && !is_testimony(sample)) return;
      const std::vector<replay::Frame> chain =
          has_witness_ ? testimony(sample) : valid_chain(sample);
      if (chain.empty()) return;
      ++judged_;
      if (has_witness_ ? confirms(sample, calls.subspan(1), chain)
                       : agrees(sample.leaf, calls, chain)) {
        ++agreeing_;
      } else if (judged_ - agreeing_ <= examples) {
        show(sample, calls, chain);
      }
    });
    JsonWriter json;
    json.open_object().add("samples", samples_).add("scored", case_.truth.samples().size());
    fmt::print("{}", json.add("judged", judged_).add("agreeing", agreeing_).finish());
  }

 private:
  template <typename Visit>
  void for_each_scored(const Visit& visit) {
    replay::Replay replay(case_.capture, {});
    resolver_ = &replay.resolver();
    validators::TrueStacks truths(case_.truth, replay.resolver());
    for (samples_ = 0; const replay::ResolvedSample* sample = replay.next(); ++samples_) {
      if (const replay::CallStack* truth = truths.of(*sample)) visit(*sample, truth->calls());
    }
    resolver_ = nullptr;
  }

  void note_calls(const replay::ResolvedSample& sample, Frames calls) {
    has_witness_ = has_witness_ || is_testimony(sample);
    for (const replay::Frame& call : calls) calls_.insert(call.address);
    for (const perfdata::Branch& entry : sample.sample->branches)
      calls_.insert(Address{entry.from});
  }

  /// A function keeps a frame at a call if any chain goes on from there to its true caller. Under a
  /// recursive caller, that could as well be the caller's caller.
  void note_kept_frames(const replay::ResolvedSample& sample, Frames calls) {
    const std::vector<replay::Frame> chain = valid_chain(sample);
    std::size_t link = 0;
    for (std::size_t depth = 0; depth + 2 < calls.size() && link + 1 < chain.size(); ++depth) {
      if (!returns_to(calls[depth], chain[link])) continue;
      ++link;
      if (returns_to(calls[depth + 1], chain[link]) && !returns_to(calls[depth + 2], chain[link]))
        keeps_frame_.insert(calls[depth].address);
    }
  }

  /// A call made it, as far as the code or the rings tell. Interpreters and thread starts also push
  /// addresses by hand.
  bool follows_call(const replay::Frame& word) const {
    const replay::Location& place = resolver_->locations()[word.location];
    if (const binary::ElfFile* file = place.module->code()) {
      const auto code = file->content().first(std::min(raw(place.offset), file->content().size()));
      for (auto bytes = binary::usual_call_length.least;
           bytes <= std::min(binary::usual_call_length.most, code.size()); ++bytes) {
        const auto call = binary::decode_instruction(code.last(bytes), 0);
        if (call && call->flow == binary::Flow::call && call->length == bytes) return true;
      }
      return false;
    }
    const auto next = calls_.lower_bound(word.address);
    return next != calls_.begin() && returns_to({*std::prev(next)}, word);
  }

  /// Up to the first word that is no code, or through the first in a system library, which keeps no
  /// frame pointers.
  std::vector<replay::Frame> valid_chain(const replay::ResolvedSample& sample) const {
    std::vector<replay::Frame> chain;
    for (const std::uint64_t address : sample.sample->callchain.subspan(first_link)) {
      const replay::Frame word{Address{address}, resolver_->locate(Address{address})};
      if (resolver_->locations()[word.location].module == nullptr) break;
      if (follows_call(word)) chain.push_back(word);
      if (resolver_->locations().module_path(word.location).find("/x86_64-linux-gnu/") !=
          std::string::npos)
        break;
    }
    return chain;
  }

  /// Each link is a true call, in order, and a true call is passed over only where its callee
  /// keeps no frame. The leaf may not have made its frame yet.
  bool agrees(const replay::Frame& leaf, Frames calls, Frames chain) const {
    // In a recursion there are several ways to line the two up.
    std::set<std::size_t> links{0};
    // Go links a frame of its own around some calls, just before and until just after.
    if (chain[0].address == leaf.address || returns_to(leaf, chain[0])) links.insert(1);
    for (std::size_t depth = 0; depth < calls.size() && !links.contains(chain.size()); ++depth) {
      std::set<std::size_t> next;
      if (depth == 0 || !keeps_frame_.contains(calls[depth - 1].address)) next = links;
      for (const std::size_t link : links) {
        if (returns_to(calls[depth], chain[link])) next.insert(link + 1);
      }
      links = std::move(next);
    }
    return links.contains(chain.size());
  }

  bool is_testimony(const replay::ResolvedSample& sample) const {
    return resolver_->locations().function_at(sample.leaf.location).name == "witness_testifies";
  }

  std::vector<replay::Frame> testimony(const replay::ResolvedSample& sample) const {
    std::vector<replay::Frame> chain;
    for (const std::uint64_t address : sample.sample->callchain.subspan(first_link + 1))
      chain.push_back({Address{address}, resolver_->locate(Address{address})});
    return chain;
  }

  /// The depths are equal, and so is each frame that the chain had room for.
  bool confirms(const replay::ResolvedSample& sample, Frames calls, Frames chain) const {
    const auto return_address = [&](const replay::Frame& call) {
      return call.address + resolver_->locations().instruction_length(call.location);
    };
    return sample.sample->callchain[first_link] == calls.size() &&
           std::ranges::equal(calls.first(chain.size()), chain, {}, return_address,
                              &replay::Frame::address);
  }

  void show(const replay::ResolvedSample& sample, Frames calls, Frames chain) const {
    const auto show_frames = [&](std::string_view title, Frames frames) {
      fmt::print(stderr, "{}\n", title);
      for (const replay::Frame& frame : frames) {
        fmt::print(stderr, "  {:x} {}\n", raw(frame.address),
                   resolver_->locations().function_at(frame.location).name);
      }
    };
    show_frames(fmt::format("thread {} at {}", sample.sample->tid, sample.sample->time),
                {&sample.leaf, 1});
    show_frames("truth", calls);
    show_frames("chain", chain);
  }

  validators::Case case_;
  replay::Resolver* resolver_ = nullptr;
  std::set<Address> calls_;
  std::set<Address> keeps_frame_;
  bool has_witness_ = false;
  std::uint64_t samples_ = 0;
  std::uint64_t judged_ = 0;
  std::uint64_t agreeing_ = 0;
};

}  // namespace
}  // namespace lbrsim::test

int main(int count, char** arguments) try {
  if (count < 2) throw lbrsim::InputError("usage: check_truth CASE [EXAMPLES]");
  lbrsim::test::Referee(arguments[1]).judge(count > 2 ? std::stoul(arguments[2]) : 0);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
