#include <arpa/inet.h>
#include <sys/socket.h>

#include "base/files/descriptor.hpp"
#include "tests/support/built_program.hpp"

#define SKIP_WITHOUT_SERVER()                                        \
  SKIP_WITHOUT("debuginfod");                                        \
  SKIP_WITHOUT("ip");                                                \
  SKIP_UNLESS(shell("unshare -rn ip link set lo up").exit_code == 0, \
              "a network namespace is not allowed")

namespace lbrsim::test {
namespace {

/// Starts the server on the folder `served`, and waits until it has every file there.
constexpr const char* start_debuginfod = R"sh(
    ip link set lo up
    DEBUGINFOD_URLS= debuginfod -F -p "$1" -d :memory: -t 0 -g 0 -c 1 served &>server.log &
    server=$!
    trap 'kill -KILL $server' EXIT
    for file in served/*; do
      kind=debuginfo
      [[ $file != served/program ]] || kind=executable
      until DEBUGINFOD_CACHE_PATH=$PWD/probe debuginfod-find $kind "./$file" &>/dev/null; do
        kill -0 $server
        rm -rf probe
        sleep 0.05
      done
    done
)sh";

/// A capture of a program that only the server has, stripped and with a separate debug file.
struct ServedProgram : BuiltProgram {
  ServedProgram() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    auto* plain = reinterpret_cast<sockaddr*>(&address);
    BOOST_REQUIRE(::bind(reserved.number(), plain, size) == 0);
    BOOST_REQUIRE(::getsockname(reserved.number(), plain, &size) == 0);
    port = std::to_string(ntohs(address.sin_port));
    build("-gdwarf-4");
    // Only the code can name the stub, and only the debug file the function.
    record({mapping()},
           {address_in("hidden_leaf", "call"), address_in("strlen@plt", "jmp.*strlen")});
    output_in_folder(R"(mkdir served; objcopy --only-keep-debug program served/program.debug
                        strip program -o served/program; mv program whole)");
  }

  /// Nothing listens on the port, and nothing else can take it.
  Outcome without_server(const std::string& lines) const {
    return in_folder(R"(unset "${!DEBUGINFOD_@}"
        export DEBUGINFOD_URLS=http://127.0.0.1:$1 DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy='*'
        )" + lines,
                     {port});
  }

  /// The server cannot be told where to listen, so all runs in a network that has only loopback.
  Outcome with_server(const std::string& lines) const {
    write("with_server.sh", start_debuginfod + lines);
    return without_server(
        R"(export -f lbrsim; unshare -rn bash -e -o pipefail with_server.sh "$1")");
  }

  Descriptor reserved{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::string port;
  std::string fetched_names = names_command("--debuginfod") + "; echo\n";
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(debuginfod, ServedProgram)

BOOST_AUTO_TEST_CASE(code_and_names_are_fetched_only_on_request_and_then_cached) {
  SKIP_WITHOUT_SERVER();
  const Outcome outcome = with_server(names_command("") + " 2>/dev/null; echo; [[ ! -e cache ]]\n" +
                                      fetched_names + "kill -STOP $server\n" + fetched_names);
  BOOST_TEST(output_of(outcome) ==
             "[unknown] [unknown] \nhidden_leaf strlen@plt \nhidden_leaf strlen@plt \n");
  BOOST_TEST(!contains(outcome.err, "debuginfod"));
}

BOOST_AUTO_TEST_CASE(a_debug_file_is_fetched_only_for_what_the_binary_lacks) {
  SKIP_WITHOUT_SERVER();
  SKIP_WITHOUT("dwz");
  output_in_folder(R"(strip -g whole -o program; cd served; cp program.debug twin
                      dwz -m shared -M /absent/shared program.debug twin; rm twin)");
  BOOST_TEST(has_match(output_of(with_server(fetched_names + "[[ ! -e cache ]]\n" +
                                             names_command("--debuginfod --inline"))),
                       "^hidden_leaf strlen@plt \nadd_length.* hidden_leaf strlen@plt $"));
}

BOOST_AUTO_TEST_CASE(a_stitcher_does_as_well_with_fetched_code_as_with_its_own) {
  SKIP_WITHOUT_SERVER();
  simulate("chain-43");
  const std::string stitch = "HOME=$PWD lbrsim script --stitch safe -i case ";
  const std::string at_hand = output_in_folder(stitch);
  output_in_folder("rm served/*; mv case/binaries/*/chain-43 served/program");
  BOOST_TEST(output_in_folder(stitch) != at_hand);
  BOOST_TEST(output_of(with_server(stitch + "--debuginfod")) == at_hand);
}

BOOST_AUTO_TEST_CASE(a_file_that_the_server_lacks_is_simply_missing) {
  SKIP_WITHOUT_SERVER();
  output_in_folder("cp whole program");
  record({mapping("ffff")}, {address_in("hidden_leaf")});
  const Outcome outcome = with_server("rm program; " + fetched_names);
  BOOST_TEST(output_of(outcome) == "[unknown] \n");
  BOOST_TEST(contains(outcome.err, "no symbols for " + path));
  BOOST_TEST(!contains(outcome.err, "debuginfod"));
}

BOOST_AUTO_TEST_CASE(a_server_that_is_down_costs_one_warning) {
  const Outcome outcome = without_server("exec 2>&1; " + fetched_names);
  BOOST_TEST(contains(output_of(outcome), "[unknown] [unknown] "));
  const std::string warning = "debuginfod: cannot fetch: Connection refused";
  BOOST_TEST(contains(outcome.out, warning));
  BOOST_TEST(outcome.out.find(warning) == outcome.out.rfind(warning));
}

BOOST_AUTO_TEST_CASE(a_server_that_is_slow_is_waited_for_once_and_serves_the_next_run) {
  SKIP_WITHOUT_SERVER();
  const Outcome outcome =
      with_server(R"(export DEBUGINFOD_VERBOSE=1 DEBUGINFOD_RETRY_LIMIT=0; kill -STOP $server
                     DEBUGINFOD_TIMEOUT=1 )" +
                  fetched_names + "unset DEBUGINFOD_VERBOSE; kill -CONT $server\n" + fetched_names);
  BOOST_TEST(output_of(outcome) == "[unknown] [unknown] \nhidden_leaf strlen@plt \n");
  BOOST_TEST(contains(outcome.err, "the server took too long"));
  BOOST_TEST(contains(outcome.err, "/executable"));
  BOOST_TEST(!contains(outcome.err, "/debuginfo "));
  BOOST_TEST(!contains(outcome.err, "/debuginfo\n"));
}

BOOST_AUTO_TEST_CASE(the_flag_needs_a_server_and_nothing_else_loads_the_client) {
  const Outcome outcome = without_server("DEBUGINFOD_URLS= lbrsim script --debuginfod");
  BOOST_TEST(outcome.exit_code == 2);
  BOOST_TEST(contains(outcome.err, "set DEBUGINFOD_URLS"));
  const std::string loaded =
      output_of(without_server("exec 2>&1; LD_DEBUG=files lbrsim script -i perf.data"));
  BOOST_TEST(contains(loaded, "libelf"));
  BOOST_TEST(!contains(loaded, "libdebuginfod"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
