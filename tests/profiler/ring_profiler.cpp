// usage: ring_profiler [json] [offsets] [returns] [bare] [rounded] [anchors] [MUTANT] FOLDER
//
// Without a mutant it is faithful, and the other words only choose how it spells.

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <iterator>

#include "replay/capture/replay.hpp"
#include "tests/profiler/profile.hpp"

namespace lbrsim::test {
namespace {

struct Spelling {
  bool is_json = false;
  /// In place of addresses, and of call sites.
  bool has_offsets = false;
  bool has_returns = false;
  /// No names, no leaf in JSON, and no claim to be whole.
  bool is_bare = false;
  /// To microseconds, which are otherwise cut.
  bool rounds_times = false;
  bool prints_anchors = false;
};

Place place_at(std::uint64_t address, replay::Resolver& resolver) {
  replay::Locations& locations = resolver.locations();
  const replay::LocationId id = resolver.locate(Address{address});
  const replay::Function& function = locations.function_at(id);
  return {.address = address,
          .file_offset = raw(locations[id].offset),
          .length = locations.instruction_length(id),
          .function = function.has_symbol ? std::string_view(function.name) : "[unknown]",
          .file = function.module != nullptr ? std::string_view(function.module->identity().path)
                                             : "[unknown]",
          .is_root = locations.is_root(id)};
}

/// The resolver serves only to find the names; the stack is read from the record.
ProfiledSample read_sample(const replay::ResolvedSample& resolved, replay::Resolver& resolver) {
  const perfdata::Sample& record = *resolved.sample;
  ProfiledSample sample{
      .pid = record.pid, .tid = record.tid, .time = record.time, .is_anchor = resolved.is_anchor};
  // A precise ip is from before the interrupt, and the callchain from then.
  const auto user_marker = std::ranges::find(record.callchain, PERF_CONTEXT_USER);
  const std::uint64_t leaf = record.in_kernel ? user_marker[1] : record.ip;
  if (record.in_kernel) sample.kernel.push_back(place_at(record.ip, resolver));
  for (auto word = record.callchain.begin() + 2; record.in_kernel && word < user_marker; ++word)
    sample.kernel.push_back(place_at(*word, resolver));
  sample.leaf = place_at(leaf, resolver);
  for (const perfdata::Branch& entry : record.branches)
    sample.calls.push_back(place_at(entry.from, resolver));
  if (!sample.calls.empty()) sample.newest_target = place_at(record.branches[0].to, resolver);
  sample.is_complete = (sample.calls.empty() ? sample.leaf : sample.calls.back()).is_root;
  return sample;
}

class SamplePrinter {
 public:
  explicit SamplePrinter(const Spelling& spelling) : spelling_(spelling) {}

  void print(const ProfiledSample& sample) {
    text_.clear();
    if (spelling_.is_json) {
      add_json(sample);
    } else {
      add_text(sample);
    }
    for (unsigned copy = 0; copy < sample.copies; ++copy)
      std::fwrite(text_.data(), 1, text_.size(), stdout);
  }

 private:
  template <typename... Values>
  void add(fmt::format_string<Values...> format, Values&&... values) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Values>(values)...);
  }

  std::uint64_t number_of(const Place& place, bool is_call) const {
    constexpr unsigned commonest_call_bytes = 5;
    const unsigned length = place.length != 0 ? place.length : commonest_call_bytes;
    return (spelling_.has_offsets ? place.file_offset : place.address) +
           (is_call && spelling_.has_returns ? length : 0);
  }

  void add_text(const ProfiledSample& sample) {
    const std::uint64_t microseconds = (sample.time + (spelling_.rounds_times ? 500 : 0)) / 1000;
    add("app {}/{} {}.{:06}:\n", sample.pid, sample.tid, microseconds / 1'000'000,
        microseconds % 1'000'000);
    const auto add_frame = [&](std::uint64_t number, const Place& place) {
      if (spelling_.is_bare) {
        add("\t{:x}\n", number);
      } else {
        add("\t{:x} {} ({})\n", number, place.function, place.file);
      }
    };
    if (sample.has_frames) {
      for (const Place& frame : sample.kernel) add_frame(frame.address, frame);
      add_frame(number_of(sample.leaf, false), sample.leaf);
      for (const Place& call : sample.calls) add_frame(number_of(call, true), call);
    }
    add("\n");
  }

  void add_json_calls(std::string_view key, const std::vector<Place>& calls) {
    add(R"(, "{}": [)", key);
    for (const Place& call : calls) {
      add("{}", &call == calls.data() ? "" : ", ");
      if (spelling_.is_bare) {
        add("{}", number_of(call, true));
      } else {
        add(R"({{"from": "{:#x}", "symbol": "{}"{}}})", number_of(call, true), call.function,
            call.is_guess ? R"(, "exact_site": false)" : "");
      }
    }
    add("]");
  }

  void add_json(const ProfiledSample& sample) {
    add(R"({{"tid": {}, "time": {})", sample.tid, sample.time);
    if (!spelling_.is_bare) {
      const bool is_in_kernel = !sample.kernel.empty();
      const Place& leaf = is_in_kernel ? sample.kernel.front() : sample.leaf;
      add(R"(, "ip": "{:#x}", "symbol": "{}", "complete": {})",
          is_in_kernel ? leaf.address : number_of(leaf, false), leaf.function, sample.is_complete);
    }
    add_json_calls("calls", sample.calls);
    if (!sample.outer_calls.empty()) add_json_calls("outer_calls", sample.outer_calls);
    add("}}\n");
  }

  Spelling spelling_;
  fmt::memory_buffer text_;
};

void profile(std::vector<std::string> words) {
  const std::string capture = words.at(words.size() - 1) + "/perf.data";
  words.pop_back();
  const auto take = [&](const char* word) { return std::erase(words, word) > 0; };
  const Spelling spelling{take("json"), take("offsets"), take("returns"),
                          take("bare"), take("rounded"), take("anchors")};
  replay::Replay replay(perfdata::Source(capture), {});
  SamplePrinter printer(spelling);
  ProfiledSample previous;
  std::uint64_t number = 0;
  while (const replay::ResolvedSample* resolved = replay.next()) {
    if (resolved->is_anchor && !spelling.prints_anchors) continue;
    ProfiledSample faithful = read_sample(*resolved, replay.resolver());
    faithful.number = number++;
    ProfiledSample printed = faithful;
    for (const std::string& mutant : words) mutate(mutant, printed, previous);
    printer.print(printed);
    previous = std::move(faithful);
  }
}

}  // namespace
}  // namespace lbrsim::test

int main(int argc, char** argv) {
  try {
    lbrsim::test::profile({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 2;
  }
}
