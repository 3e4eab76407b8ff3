#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "perfdata/read/reader.hpp"
#include "perfdata/write/writer.hpp"
#include "tests/property/for_all.hpp"
#include "tests/property/generated_case.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"
#include "validators/referee/perf_check.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::test {
namespace {

/// Above any id of a generated program's own.
constexpr std::uint32_t other_thread_ids = 100'000;

perfdata::Stamp& stamp_in(perfdata::Record& record) {
  return std::visit([](perfdata::Stamp& stamp) -> perfdata::Stamp& { return stamp; }, record);
}

/// Gives `edit` each record, to write to a new capture beside the case's own. Returns its path.
template <typename Edit>
std::string edited_capture(const GeneratedCase& generated, Edit edit) {
  const std::string path = generated.folder() + "/edited.data";
  perfdata::Reader reader{perfdata::Source(generated.capture())};
  perfdata::Writer writer(path, reader.metadata());
  while (const perfdata::Record* record = reader.next()) edit(*record, writer);
  writer.finish();
  return path;
}

/// The other threads run the same code in the same process, which makes their rings the easiest to
/// confuse. They start, are sampled and end between the case's own samples.
std::string with_other_threads(const GeneratedCase& generated, std::uint64_t seed) {
  const std::vector<KeptSample> samples = read_samples(generated.capture());
  sim::Random random(seed, "other threads");
  std::map<std::uint32_t, bool> is_alive;
  return edited_capture(generated, [&](const perfdata::Record& record, perfdata::Writer& writer) {
    writer.write(record);
    const auto* own = std::get_if<perfdata::Sample>(&record);
    for (auto left = own == nullptr ? 0 : random.draw({1, 2}); left > 0; --left) {
      perfdata::Stamp stamp = *own;
      stamp.tid = other_thread_ids + 2 * own->pid + static_cast<std::uint32_t>(random.below(2));
      if (!std::exchange(is_alive[stamp.tid], true))
        writer.write(perfdata::Fork{stamp, own->pid, own->tid});
      const KeptSample& kept = samples[random.below(samples.size())];
      perfdata::Sample other = kept.sample;
      static_cast<perfdata::Stamp&>(other) = stamp;
      other.callchain = kept.callchain;
      other.branches = kept.branches;
      other.registers = kept.registers;
      writer.write(other);
      is_alive[stamp.tid] = random.below(4) != 0;
      if (!is_alive[stamp.tid]) writer.write(perfdata::Exit{stamp});
    }
  });
}

/// Loads each binary somewhere else, in any order, and moves the stacks as well.
class AddressMover {
 public:
  explicit AddressMover(std::uint64_t seed) : random_(seed, "load addresses") {}

  void operator()(perfdata::Record record, perfdata::Writer& writer) {
    if (auto* mmap = std::get_if<perfdata::Mmap>(&record); mmap != nullptr && !mmap->in_kernel) {
      const std::uint64_t start = (random_.draw({1, 0x6fff}) << 32U) + (moves_.size() << 28U) +
                                  (random_.below(0x1000) << 12U);
      moves_.push_back({mmap->start, mmap->length, start});
      mmap->start = start;
    } else if (auto* sample = std::get_if<perfdata::Sample>(&record)) {
      move(*sample);
    }
    writer.write(record);
  }

 private:
  struct Move {
    std::uint64_t from = 0;
    std::uint64_t length = 0;
    std::uint64_t to = 0;
  };

  std::uint64_t moved(std::uint64_t address) const {
    for (const Move& move : moves_) {
      if (address - move.from < move.length) return move.to + (address - move.from);
    }
    return address;
  }

  void move(perfdata::Sample& sample) {
    sample.ip = moved(sample.ip);
    kept_ = {};
    for (const std::uint64_t word : sample.callchain) kept_.callchain.push_back(moved(word));
    for (const perfdata::Branch& entry : sample.branches)
      kept_.branches.push_back({moved(entry.from), moved(entry.to), entry.flags});
    for (const std::uint64_t stack_pointer : sample.registers)
      kept_.registers.push_back(stack_pointer - stack_distance_);
    sample.callchain = kept_.callchain;
    sample.branches = kept_.branches;
    sample.registers = kept_.registers;
  }

  sim::Random random_;
  std::uint64_t stack_distance_ = 16 * random_.below(1U << 24U);
  std::vector<Move> moves_;
  KeptSample kept_;
};

/// One capture in which the programs run one after the other. A capture has one kind of CPU and one
/// set of fields, so they all take the first's.
void write_batch(const std::vector<GeneratedProgram>& programs, const std::string& folder) {
  namespace fs = std::filesystem;
  std::unique_ptr<perfdata::Writer> writer;
  std::uint32_t first_id = 0;
  std::uint64_t first_time = 0;
  for (GeneratedProgram program : programs) {
    program.settings.cpu = programs[0].settings.cpu;
    program.settings.stack_pointer = programs[0].settings.stack_pointer;
    program.settings.system_wide = programs[0].settings.system_wide;
    program.settings.ring_depth = programs[0].settings.ring_depth;
    const GeneratedCase generated(program);
    fs::copy(generated.folder() + "/binaries", folder + "/binaries",
             fs::copy_options::recursive | fs::copy_options::skip_existing);
    perfdata::Reader reader{perfdata::Source(generated.capture())};
    const bool is_first = !writer;
    if (is_first) {
      // The kernel is the same for all.
      fs::copy(generated.folder() + "/.debug", folder + "/.debug",
               fs::copy_options::recursive | fs::copy_options::copy_symlinks);
      writer = std::make_unique<perfdata::Writer>(folder + "/perf.data", reader.metadata());
    }
    std::uint64_t last_time = first_time;
    while (const perfdata::Record* read = reader.next()) {
      perfdata::Record record = *read;
      perfdata::Stamp& stamp = stamp_in(record);
      if (!is_first && stamp.pid == perfdata::no_id) continue;
      stamp.pid += first_id;
      stamp.tid += first_id;
      last_time = stamp.time += first_time;
      if (auto* fork = std::get_if<perfdata::Fork>(&record)) {
        fork->parent_pid += first_id;
        fork->parent_tid += first_id;
      }
      writer->write(record);
    }
    first_id += other_thread_ids;
    first_time = last_time;
  }
  writer->finish();
}

std::size_t frames_from(replay::Origin origin, const std::vector<PlacedStack>& stacks) {
  std::size_t count = 0;
  for (const PlacedStack& stack : stacks) {
    count +=
        static_cast<std::size_t>(std::ranges::count(stack.frames, origin, &PlacedFrame::origin));
  }
  return count;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(stitch_properties)

BOOST_AUTO_TEST_CASE(perf_only_appends_to_the_frames_of_the_ring) {
  std::size_t stitched = 0;
  for_all_programs(100, Features::all(), [&](const GeneratedProgram& program) {
    const GeneratedCase generated(program);
    std::vector<PlacedStack> stacks = resolved_stacks(generated.capture(), "perf");
    for (PlacedStack& stack : stacks) {
      for (; stack.frames.back().origin == replay::Origin::stitched; ++stitched)
        stack.frames.pop_back();
    }
    require_same_stacks(resolved_stacks(generated.capture(), "none"), stacks, "perf");
  });
  BOOST_TEST(stitched > 0U);
}

BOOST_AUTO_TEST_CASE(perf_equals_stock_perf) {
  SKIP_WITHOUT_PERF();
  std::size_t stitched = 0;
  // perf 6.1 never stitches a pipe, or beside anchors.
  for_all_batches(
      10, 15, Features::all().without({Feature::pipe, Feature::anchors}),
      [&](const auto& programs) {
        if (programs.empty()) return;
        const TemporaryFolder folder;
        write_batch(programs, folder.path());
        const validators::PerfCheck check = validators::check_against_perf(
            folder / "perf.data", {.stitcher = "perf", .search = {.symfs = folder.path()}});
        REQUIRE_THAT(check.difference.empty(), check.difference + "\n" + check.perf_warnings);
        stitched +=
            frames_from(replay::Origin::stitched, resolved_stacks(folder / "perf.data", "perf"));
      });
  BOOST_TEST(stitched > 0U);
}

BOOST_AUTO_TEST_CASE(other_threads_change_neither_none_nor_perf) {
  std::size_t stitched = 0;
  for_all_programs(
      60, Features::all().without({Feature::anchors}), [&](const GeneratedProgram& program) {
        const GeneratedCase generated(program);
        const std::string crowded = with_other_threads(generated, program.settings.seed);
        for (const char* stitcher : {"none", "perf"}) {
          std::vector<PlacedStack> stacks = resolved_stacks(crowded, stitcher);
          std::erase_if(stacks,
                        [](const PlacedStack& stack) { return stack.tid >= other_thread_ids; });
          require_same_stacks(resolved_stacks(generated.capture(), stitcher), stacks, stitcher);
          stitched += frames_from(replay::Origin::stitched, stacks);
        }
      });
  BOOST_TEST(stitched > 0U);
}

// Each call is direct, nothing recurses, and every call returns. The code then names all callers.
BOOST_AUTO_TEST_CASE(safe_is_never_wrong_where_the_code_shows_every_call) {
  const Features plain{Feature::libraries,    Feature::system_calls, Feature::zero_length_calls,
                       Feature::lost_samples, Feature::pipe,         Feature::frame_pointers,
                       Feature::ring_depths};
  std::uint64_t gained = 0;
  for_all_programs(150, plain, [&](const GeneratedProgram& program) {
    const GeneratedCase generated(program);
    const validators::Case scored(generated.folder());
    const validators::Score safe = validators::score_stitcher(scored, {.stitcher = "safe"});
    REQUIRE_THAT(safe.tally.wrong == 0, fmt::format("{} samples are wrong", safe.tally.wrong));
    gained += safe.tally.whole - validators::score_stitcher(scored, {}).tally.whole;
  });
  BOOST_TEST(gained > 0U);
}

BOOST_AUTO_TEST_CASE(load_addresses_change_no_stitchers_result) {
  std::size_t inferred = 0;
  // The mover knows only one binary at each address.
  const Features movable = Features::all().without({Feature::anchors, Feature::exec});
  for_all_programs(50, movable, [&](GeneratedProgram program) {
    // Only a position-independent executable can move.
    if (program.settings.load_address == 0) program.settings.load_address = 0x5555'0000'0000;
    const GeneratedCase generated(program);
    const std::string moved = edited_capture(generated, AddressMover(program.settings.seed));
    for (const std::string_view stitcher : replay::stitcher_names()) {
      const std::vector<PlacedStack> stacks = resolved_stacks(moved, stitcher);
      require_same_stacks(resolved_stacks(generated.capture(), stitcher), stacks, stitcher);
      inferred += frames_from(replay::Origin::inferred, stacks);
    }
  });
  BOOST_TEST(inferred > 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
