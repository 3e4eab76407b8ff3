#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#include "base/files/output_file.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

BOOST_FIXTURE_TEST_SUITE(output_files, Scratch)

BOOST_AUTO_TEST_CASE(a_name_for_an_open_file_adds_to_it) {
  simulate("chain-43");
  const std::string samples = output_in_folder("lbrsim script -i case -F tid");
  for (const std::string output : {"/dev/stdout", "/dev/fd/3", "/proc/self/fd/1", "link"}) {
    BOOST_TEST(output_in_folder(R"(ln -sf /dev/stdout link; echo before >log
        { lbrsim script -i case -F tid -o "$1"; echo after; } >>log 3>&1; cat log)",
                                {output}) == "before\n" + samples + "after\n");
  }
}

BOOST_AUTO_TEST_CASE(every_kind_of_output_keeps_what_a_log_holds) {
  simulate("chain-43");
  for (const std::string command : {"report -i case -o", "inject -i case -o", "score case --html",
                                    "score case --svg", "sweep chain-43 --seed 1 --html"}) {
    output_in_folder("{ echo before; lbrsim " + command + " /dev/stdout; echo after; } >log");
    const std::string log = read_file(folder / "log");
    BOOST_TEST((log.starts_with("before\n") && log.ends_with("after\n") && log.size() > 500),
               command);
  }
}

BOOST_AUTO_TEST_CASE(an_open_file_needs_no_place_but_must_be_open_for_writing) {
  simulate("chain-43");
  BOOST_TEST(contains(
      output_in_folder("exec 3>gone; rm gone; lbrsim script -i case -o /dev/fd/3; cat /dev/fd/3"),
      "chain-43"));
  write("notes", "mine");
  BOOST_TEST(in_folder("lbrsim script -i case -o /dev/stdin <notes").exit_code == 2);
  BOOST_TEST(read_file(folder / "notes") == "mine");
  BOOST_TEST(contains(in_folder("lbrsim script -i case -o /dev/stdout >>case/perf.data").err,
                      "is the input"));
}

BOOST_AUTO_TEST_CASE(a_replaced_file_keeps_its_mode_and_a_read_only_one_is_refused) {
  simulate("chain-43");
  for (const std::string command : {"script -i case -o", "report -i case -o", "inject -i case -o",
                                    "score case --html", "score case --svg"}) {
    const std::string line =
        "rm -f out.svg; echo mine >out.svg; chmod $1 out.svg; lbrsim " + command + " out.svg";
    for (const std::string mode : {"600", "664"})
      BOOST_TEST(output_in_folder(line + " >/dev/null; stat -c %a out.svg", {mode}) == mode + "\n");
    BOOST_TEST(contains(in_folder(line, {"444"}).err, "out.svg: is read-only"));
    BOOST_TEST(read_file(folder / "out.svg") == "mine\n");
  }
}

BOOST_AUTO_TEST_CASE(a_replaced_file_keeps_its_access_control_list) {
  constexpr auto no_id = static_cast<std::uint32_t>(ACL_UNDEFINED_ID);
  ByteWriter list;
  list.u32(POSIX_ACL_XATTR_VERSION);
  list.put(std::to_array<posix_acl_xattr_entry>({{ACL_USER_OBJ, ACL_READ | ACL_WRITE, no_id},
                                                 {ACL_USER, ACL_READ, ::getuid()},
                                                 {ACL_GROUP_OBJ, 0, no_id},
                                                 {ACL_MASK, ACL_READ, no_id},
                                                 {ACL_OTHER, 0, no_id}}));
  const std::string path = write("file", "old");
  const char* name = "system.posix_acl_access";
  SKIP_UNLESS(::setxattr(path.c_str(), name, list.bytes().data(), list.size(), 0) == 0,
              "access control lists are not allowed");
  write("file", "new");
  std::string kept(list.size(), '\0');
  ::getxattr(path.c_str(), name, kept.data(), kept.size());
  BOOST_TEST((kept == text_of(list.bytes())));
}

BOOST_AUTO_TEST_CASE(a_link_stays_even_if_it_leads_to_nothing_yet) {
  BOOST_TEST(output_in_folder(R"(ln -s real-case case; ln -s real-text text
      lbrsim run chain-43 -o case >/dev/null; lbrsim script -i case -o text
      stat -c %F case real-case text real-text)") ==
             "symbolic link\ndirectory\nsymbolic link\nregular file\n");
}

BOOST_AUTO_TEST_CASE(what_a_killed_process_left_is_not_in_the_way) {
  const std::string stale = write("file.partial-" + std::to_string(::getpid()), "stale");
  BOOST_TEST(read_file(write("file", "new")) == "new");
  BOOST_TEST(read_file(stale) == "stale");
}

BOOST_AUTO_TEST_CASE(an_injected_capture_is_no_more_readable_than_its_source) {
  simulate("chain-43");
  const auto mode_after = [&](const std::string& source_mode, const std::string& line) {
    return output_in_folder("rm -f out; chmod $1 case/perf.data; " + line + "; stat -c %a out",
                            {source_mode});
  };
  const std::string inject = "lbrsim inject -i case -o out";
  BOOST_TEST(mode_after("600", inject) == "600\n");
  BOOST_TEST(mode_after("640", inject) == "640\n");
  BOOST_TEST(mode_after("444", inject) == "644\n");
  BOOST_TEST(mode_after("644", "umask 077; " + inject) == "600\n");
  BOOST_TEST(mode_after("600", "touch out; " + inject) == "600\n");
  BOOST_TEST(mode_after("600", "lbrsim inject -i - -o out <case/perf.data") == "600\n");
  BOOST_TEST(mode_after("600", "cat case/perf.data | lbrsim inject -o out") == "600\n");
}

BOOST_AUTO_TEST_CASE(a_case_is_no_more_readable_than_the_trace_that_it_comes_from) {
  BOOST_TEST(output_in_folder(R"(lbrsim run chain-43 --trace bts -o traced >/dev/null
      lbrsim trace -i traced --period 10 -o open >/dev/null
      chmod 600 traced/perf.data; lbrsim trace -i traced --period 10 -o private >/dev/null
      stat -c %a open/perf.data private private/perf.data
      find private ! -type l -perm /077)") == "644\n700\n600\n");
}

BOOST_AUTO_TEST_CASE(a_live_recording_is_private) {
  SKIP_WITHOUT_PERF_EVENTS();
  BOOST_TEST(output_in_folder(R"(lbrsim record --call-graph fp -o case -- true >/dev/null
      stat -c %a case/perf.data; find case ! -type l -perm /077)") == "600\n");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace lbrsim::test
