#define BOOST_TEST_MODULE lbrsim
#include <boost/test/unit_test.hpp>
