#include <filesystem>

#include "base/files/installation.hpp"
#include "tests/support/harness.hpp"
#include "validators/hardware/pack/tar_archive.hpp"

namespace lbrsim::test {
namespace {

struct Packs : Scratch {
  std::string pack_with(const std::string& name, std::string_view content) const {
    const Bytes bytes = bytes_of(content);
    validators::write_tar(folder / "made.tar.xz", {{name, {bytes.begin(), bytes.end()}}});
    return folder / "made.tar.xz";
  }
};

std::string refusal_of_pack(const std::string& path) {
  const Outcome outcome = lbrsim({"validate", path});
  BOOST_TEST(outcome.exit_code == 2);
  return outcome.err;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(validation_pack, Packs)

BOOST_AUTO_TEST_CASE(a_failed_validation_is_packed_described_and_judged_again) {
  const Outcome first = in_folder(
      "lbrsim validate --source emulator --cpu icelake --break-rule precise-call --pack sent");
  BOOST_TEST(first.exit_code == 1);
  BOOST_TEST(contains(first.out, "FAILED precise-call on dense_calls"));
  for (const char* part : {"holds:", "emulator (icelake", "17 recordings", "libc.so.6"})
    BOOST_TEST(contains(first.out, part));
  BOOST_TEST(std::filesystem::file_size(folder / "sent") < 4U << 20U);

  std::filesystem::remove_all(folder / "validation");
  const Outcome again = lbrsim({"validate", folder / "sent"});
  BOOST_TEST(again.exit_code == 1);
  BOOST_TEST((contains(again.out, "checks passed") && first.out.starts_with(again.out)));

  BOOST_TEST(in_folder("tar -xf sent; lbrsim validate validation").out == again.out);
  const std::string programs =
      std::filesystem::path(companion_path("microbenchmarks/chain")).parent_path();
  BOOST_TEST(
      in_folder(R"(grep -rlF -e "$1" -e "$2" validation)", {programs, source_path("sim")}).out ==
      "");
}

BOOST_AUTO_TEST_CASE(each_core_type_is_judged_and_packed_by_itself) {
  output_in_folder(R"(lbrsim validate --source emulator --cpu hybrid -o all/cpu_core
                      cp -a all/cpu_core all/cpu_lowpower
                      lbrsim trace --cpu haswell --period 5000 -o all/cpu_lowpower/fork -- "$1" 1000
                      rm -r all/cpu_core/dense_calls; echo secret >all/notes)",
                   {companion_path("microbenchmarks/shallow")});
  const Outcome refused = in_folder("lbrsim validate all --junit all.xml --pack sent");
  BOOST_TEST(contains(refused.out, "(hybrid) on cpu_core"));
  BOOST_TEST(contains(refused.out, "skipped precise-call on dense_calls: its case is not there"));
  BOOST_TEST(has_match(refused.out, "^On 2 core types: [0-9]+ checks passed, 1 failed"));
  BOOST_TEST(contains(read_file(folder / "all.xml"), "<testsuites>"));
  BOOST_TEST(contains(refused.err, "fork: was not made by 'lbrsim validate'"));
  BOOST_TEST(!std::filesystem::exists(folder / "sent"));

  const std::string table =
      output_in_folder(R"(rm -r all/cpu_lowpower/fork; cp -a all/cpu_core/fork all/cpu_lowpower
                          lbrsim validate all --pack sent)");
  const std::string again = output_in_folder("lbrsim validate sent");
  BOOST_TEST((contains(again, "on cpu_lowpower") && table.starts_with(again)));
  validators::read_tar(folder / "sent", [](const std::string& name, Bytes /*content*/) {
    BOOST_TEST(!name.ends_with("notes"));
  });
  BOOST_TEST(contains(in_folder("lbrsim validate all --pack all/cpu_core/fork/perf.data").err,
                      "is the input"));
}

BOOST_AUTO_TEST_CASE(a_bad_pack_is_refused_with_its_cause) {
  BOOST_TEST(contains(refusal_of_pack(write("text", "no archive at all")), "is no pack"));
  BOOST_TEST(contains(refusal_of_pack(pack_with("other", "")), "has no pack.json"));
  BOOST_TEST(
      contains(refusal_of_pack(pack_with("validation/pack.json", R"({"format": 2})")), "format 2"));
  BOOST_TEST(contains(refusal_of_pack(pack_with(folder / "escaped", "")), "leads out"));
  BOOST_TEST(contains(refusal_of_pack(pack_with("validation/../escaped", "")), "leads out"));
  BOOST_TEST(!std::filesystem::exists(folder / "escaped"));
  const std::string whole = read_file(pack_with("validation/pack.json", R"({"format": 1})"));
  BOOST_TEST(
      contains(refusal_of_pack(write("cut", whole.substr(0, whole.size() - 5))), "cut short"));
  std::string damaged = whole;
  damaged.at(whole.size() / 2) ^= 1;
  BOOST_TEST(contains(refusal_of_pack(write("flipped", damaged)), "damaged"));
  output_in_folder("truncate -s 300M huge; tar -cSf huge.tar huge");
  BOOST_TEST(contains(refusal_of_pack(folder / "huge.tar"), "holds too much"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
