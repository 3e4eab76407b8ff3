#include "perfdata/format/layout.hpp"
#include "replay/capture/replay.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"
#include "validators/referee/perf_check.hpp"
#include "validators/referee/perf_release.hpp"

namespace lbrsim::test {
namespace {

/// The lines of a report's graphs, sorted, without the art around them and the rows above them.
/// perf words a place without a source line differently.
const std::string graph_lines =
    R"( 2>/dev/null | sed -E '/^#|^ *[0-9.]+%  /d; s/^[ |]*(---|--[0-9.]+%--)?//; s/ (\?\?:0|\+[0-9]+)//; /^ *$/d' | sort)";

void check_branch_history(const std::string& capture, const std::string& symfs) {
  const std::string flags =
      R"( report -f -i "$1" --symfs "$2" --stdio --branch-history --no-children --no-inline -s dso,sym -g "graph,0,$3,address,branch")" +
      graph_lines;
  for (const char* order : {"callee", "caller"}) {
    // perf dies of SIGPIPE when a binary is missing.
    const std::string perfs =
        output_of(shell("trap '' PIPE; perf" + flags, {capture, symfs, order}));
    const std::string ours = output_of(
        shell(R"(ours() { "$LBRSIM" "$@" --compat 6.1; }; ours)" + flags, {capture, symfs, order}));
    BOOST_TEST(lines_of(perfs).size() > 100U);
    BOOST_TEST((ours == perfs), capture << " in " << order << " order");
  }
}

/// The Haswell capture with its one attr cut from 136 to the 128 bytes that perf 6.1 can read.
std::string haswell_with_short_attr(const Scratch& scratch) {
  ByteWriter file;
  file.append(bytes_of(read_file(capture_path("callstack-haswell"))));
  auto header = ByteReader(file.bytes(), "the capture", 0, "header").read<perfdata::FileHeader>();
  constexpr std::uint32_t short_bytes = 128;
  const std::uint64_t attr = header.attrs.offset;
  const auto ids = ByteReader(file.bytes().subspan(attr + 136), "the capture", 0, "attr")
                       .read<perfdata::Section>();
  header.attr_entry_size = header.attrs.size = short_bytes + sizeof(ids);
  file.patch(0, header);
  file.patch(attr + offsetof(perf_event_attr, size), short_bytes);
  file.patch(attr + short_bytes, ids);
  return scratch.write("short-attr.data", text_of(file.bytes()));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(real_captures, Scratch)

BOOST_AUTO_TEST_CASE(each_gives_its_sample_count_from_a_file_and_from_a_pipe) {
  SKIP_WITHOUT_CAPTURES();
  const std::vector<std::pair<std::string, std::size_t>> counts{{"callstack-tigerlake", 1672},
                                                                {"callstack-haswell", 856},
                                                                {"callstack-unterminated", 0},
                                                                {"branches-skylake", 13},
                                                                {"branches-amd", 8},
                                                                {"branches-injected", 5},
                                                                {"branches-and-callchains", 1856},
                                                                {"branches-simpleperf", 19},
                                                                {"intel-pt", 15},
                                                                {"hybrid", 7},
                                                                {"group", 13},
                                                                {"i686", 703},
                                                                {"lost-samples", 191},
                                                                {"pipe", 9},
                                                                {"zstd.pipe", 8},
                                                                {"zstd2", 7}};
  for (const auto& [name, count] : counts) {
    BOOST_TEST(read_samples(capture_path(name)).size() == count, name);
    const Outcome piped =
        shell(R"(cat "$1" | "$LBRSIM" script --format jsonl)", {capture_path(name)});
    BOOST_TEST(lines_of(output_of(piped)).size() == count, name);
    BOOST_TEST(contains(output_of(lbrsim({"doctor", capture_path(name)})), "samples"));
    BOOST_TEST(lbrsim({"report", "-i", capture_path(name)}).exit_code == 0, name);
  }
}

BOOST_AUTO_TEST_CASE(script_prints_what_perf_prints_byte_for_byte) {
  SKIP_WITHOUT_CAPTURES();
  SKIP_WITHOUT_PERF();
  const auto compare = [&](const std::string& path, const std::string& flags) {
    // An empty symfs keeps this machine's own binaries out of it.
    const std::string arguments = R"( script -f -i "$1" --symfs "$2" )" + flags;
    const Words paths{path, folder.path()};
    const std::string perfs =
        output_of(shell("perf" + arguments + " --no-itrace" + made_comparable(), paths));
    BOOST_TEST((!perfs.empty() &&
                output_of(shell("\"$LBRSIM\"" + arguments + " --compat 6.1" + made_comparable(),
                                paths)) == perfs),
               path << " " << flags);
  };
  for (const char* name :
       {"intel-pt", "hybrid", "group", "i686", "lost-samples", "pipe", "zstd.pipe"})
    compare(capture_path(name), "");
  for (const std::string& path :
       {capture_path("callstack-tigerlake"), haswell_with_short_attr(*this)}) {
    const auto check = validators::check_against_perf(
        path, {.stitcher = "perf", .search = {.symfs = folder.path()}});
    BOOST_TEST(check.difference == "");
    // That has allowed for the other leaf, which the text alone does not tell from a kernel frame.
    if (validators::PerfRelease::installed().may_take_leaf_from_ip()) continue;
    for (const char* flags :
         {"", "--stitch-lbr", "--max-stack 5", "-F pid,tid,time,ip,brstack --ns"})
      compare(path, flags);
  }
  for (const char* name :
       {"branches-skylake", "branches-amd", "branches-injected", "branches-and-callchains"}) {
    for (const char* flags : {"", "-F brstack", "-F ip,brstacksym", "-F ip,brstackoff,dso",
                              "--show-mmap-events --show-task-events"})
      compare(capture_path(name), flags);
  }
}

BOOST_AUTO_TEST_CASE(stitching_tiger_lake_changes_37_samples_and_adds_70_frames) {
  SKIP_WITHOUT_CAPTURES();
  replay::Replay replay(perfdata::Source(capture_path("callstack-tigerlake")),
                        {.stitcher = "perf", .imitate_perf = true});
  std::size_t changed = 0;
  std::ptrdiff_t added = 0;
  while (const auto* sample = replay.next()) {
    const auto count =
        std::ranges::count(sample->stack.frames, replay::Origin::stitched, &replay::Frame::origin);
    if (count > 0) ++changed;
    added += count;
  }
  BOOST_TEST(changed == 37U);
  BOOST_TEST(added == 70);
}

BOOST_AUTO_TEST_CASE(a_longer_attr_reads_like_the_short_one) {
  SKIP_WITHOUT_CAPTURES();
  BOOST_TEST(
      (output_of(lbrsim({"script", "--stitch-lbr", "-i", capture_path("callstack-haswell")})) ==
       output_of(lbrsim({"script", "--stitch-lbr", "-i", haswell_with_short_attr(*this)}))));
}

BOOST_AUTO_TEST_CASE(branch_history_and_its_statistics_agree_with_perf) {
  SKIP_WITHOUT_CAPTURES();
  SKIP_WITHOUT_PERF();
  for (const char* name :
       {"branches-skylake", "branches-amd", "branches-injected", "branches-and-callchains"}) {
    check_branch_history(capture_path(name), folder.path());
  }
}

BOOST_AUTO_TEST_CASE(branch_history_agrees_with_perf_on_modelled_loops_too) {
  SKIP_WITHOUT_PERF();
  output_of(
      lbrsim({"run", scenario_path("many-loops"), "--samples", "1000", "-o", folder / "case"}));
  check_branch_history(folder / "case/perf.data", folder / "case");
}

BOOST_AUTO_TEST_CASE(branch_history_has_perfs_children) {
  SKIP_WITHOUT_PERF();
  output_of(lbrsim({"run", "deep", "-b", "-g", "--samples", "300", "-o", folder / "case"}));
  const std::string rows =
      " -f -i case/perf.data --symfs case --stdio --branch-history --no-inline -s sym 2>/dev/null "
      "| "
      R"(awk '$2 ~ /%$/ && $4 !~ /^0|\+0x/ { print $1, $2, $4 }' | sort)";
  const std::string perfs = output_in_folder("trap '' PIPE; perf report" + rows);
  BOOST_TEST(contains(perfs, "% 0.00% "));
  BOOST_TEST(output_in_folder("lbrsim report --compat 6.1" + rows) == perfs);
}

BOOST_AUTO_TEST_CASE(the_branch_view_is_perfs) {
  SKIP_WITHOUT_CAPTURES();
  SKIP_WITHOUT_PERF();
  // After 6.1, rows have other widths and another order.
  const std::string table = validators::PerfRelease::installed().may_print_addresses()
                                ? " 2>/dev/null | grep -E '^ +[0-9.]+%' | tr -s ' ' | sort"
                                : " 2>/dev/null | sed -n '/^# Samples/,/^$/p' | grep .";
  for (const char* name :
       {"branches-skylake", "branches-amd", "branches-injected", "branches-and-callchains"}) {
    for (const std::string keys : {"", "-s dso_to,dso_from,cycles", "-s pid,in_tx,abort"}) {
      const std::string flags =
          std::string(R"( -b --stdio -f -i "$1" --symfs . )").append(keys).append(table);
      const std::string perfs = output_in_folder("perf report" + flags, {capture_path(name)});
      BOOST_TEST(!perfs.empty());
      BOOST_TEST(
          (output_in_folder("lbrsim report --compat 6.1" + flags, {capture_path(name)}) == perfs),
          name << " " << keys);
    }
  }
  const std::string skylake = capture_path("branches-skylake");
  const std::string missed = output_in_folder(
      R"(perf script -f -i "$1" -F brstack 2>/dev/null | tr ' ' '\n' | grep / | grep -v ^0x0/ |
         awk -F/ '$3 == "M" { ++missed } END { printf "%.2f%%  Y", 100 * missed / NR }')",
      {skylake});
  BOOST_TEST(contains(output_of(lbrsim({"report", "-i", skylake, "-s", "mispredict"})), missed));
}

BOOST_AUTO_TEST_CASE(stock_perf_reads_an_injected_capture_that_it_would_refuse_before) {
  SKIP_WITHOUT_CAPTURES();
  SKIP_WITHOUT_PERF();
  output_of(lbrsim({"inject", "-i", capture_path("callstack-haswell"), "--stitch-lbr", "-o",
                    folder / "out.data"}));
  const auto check =
      validators::check_against_perf(folder / "out.data", {.search = {.symfs = folder.path()}});
  BOOST_TEST(check.difference == "");
  BOOST_TEST(check.samples == 856U);
}

BOOST_AUTO_TEST_CASE(doctor_says_what_a_capture_allows) {
  SKIP_WITHOUT_CAPTURES();
  const std::string tiger_lake = output_of(lbrsim({"doctor", capture_path("callstack-tigerlake")}));
  for (const char* line :
       {"mode           LBR call stacks", "depth          32 entries", "full rings     0.0% (0)",
        "hw_idx         usable", "recursion.engine: not found"}) {
    BOOST_TEST(contains(tiger_lake, line));
  }
  BOOST_TEST(contains(output_of(lbrsim({"doctor", capture_path("branches-amd")})),
                      "record with --call-graph lbr"));
  BOOST_TEST(
      contains(output_of(lbrsim({"doctor", capture_path("lost-samples")})), "larger buffers"));
  BOOST_TEST(perfdata::Reader(perfdata::Source(capture_path("hybrid"))).metadata().is_hybrid());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
