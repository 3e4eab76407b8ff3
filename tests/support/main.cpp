#define BOOST_TEST_MODULE lbrsim
#define BOOST_TEST_NO_MAIN
#include <boost/test/unit_test.hpp>
#include <iostream>

#include "tests/support/skips.hpp"

namespace {

bool has_skipped = false;

}  // namespace

void lbrsim::test::note_skip(std::string_view reason) {
  std::cout << "SKIPPED: " << reason << '\n';
  has_skipped = true;
}

int main(int argc, char** argv) {
  const int code = boost::unit_test::unit_test_main(init_unit_test, argc, argv);
  return code == 0 && has_skipped ? lbrsim::test::skip_exit_code : code;
}
