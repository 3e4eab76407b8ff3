#include "replay/resolver.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

struct ResolverFixture {
  perfdata::Metadata metadata = plain_metadata();
  replay::Resolver resolver{metadata, {}};

  void map(std::uint32_t pid, std::uint64_t start, std::uint64_t length, std::string_view path) {
    resolver.consume(perfdata::Mmap{{pid, pid}, false, true, start, length, 0, path});
  }

  /// "path+offset" of an address, as a thread sees it.
  std::string place(std::uint32_t pid, std::uint32_t tid, std::uint64_t ip) {
    perfdata::Sample sample = sample_at(1, ip, tid);
    sample.pid = pid;
    const replay::LocationId location = resolver.consume(sample)->leaf.location;
    return resolver.locations().module_path(location) + "+" +
           std::to_string(raw(resolver.locations()[location].offset));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(processes, ResolverFixture)

BOOST_AUTO_TEST_CASE(a_new_mapping_splits_what_it_covers) {
  map(1, 1000, 300, "/old");
  BOOST_TEST(place(1, 1, 1150) == "/old+150");
  map(1, 1100, 100, "/new");
  BOOST_TEST(place(1, 1, 1099) == "/old+99");
  BOOST_TEST(place(1, 1, 1150) == "/new+50");
  BOOST_TEST(place(1, 1, 1200) == "/old+200");
  BOOST_TEST(place(1, 1, 1300) == "[unknown]+1300");
  map(1, 1300, 100, "/later");
  BOOST_TEST(place(1, 1, 1300) == "/later+0");
}

BOOST_AUTO_TEST_CASE(code_keeps_its_address_when_its_file_is_also_mapped_as_data) {
  map(1, 1000, 300, "/program");
  const replay::ResolvedSample& sample = *resolver.consume(sample_at(1, 1150, 1));
  replay::MemoryMap& memory = sample.thread->memory();
  binary::Mapping data = *memory.space().find(Address{1150});
  data = {Address{5000}, Address{5300}, data.offset, data.module, false};
  memory.map(data);
  BOOST_TEST((memory.address_of(sample.leaf.location) == Address{1150}));
}

BOOST_AUTO_TEST_CASE(threads_share_mappings_and_a_forked_child_has_a_copy) {
  map(1, 1000, 100, "/parent");
  resolver.consume(perfdata::Fork{{1, 2}, 1, 1});
  resolver.consume(perfdata::Fork{{3, 3}, 1, 1});
  map(1, 2000, 100, "/after");
  map(3, 1000, 50, "/child");
  BOOST_TEST(place(1, 2, 2000) == "/after+0");
  BOOST_TEST(place(1, 2, 1000) == "/parent+0");
  BOOST_TEST(place(3, 3, 1060) == "/parent+60");
  BOOST_TEST(place(3, 3, 2000) == "[unknown]+2000");
}

BOOST_AUTO_TEST_CASE(exec_and_a_reused_pid_start_afresh) {
  map(1, 1000, 100, "/shell");
  resolver.consume(perfdata::Fork{{2, 2}, 1, 1});
  resolver.consume(perfdata::Comm{{2, 2}, "first", true});
  BOOST_TEST(place(2, 2, 1000) == "[unknown]+1000");
  map(2, 1000, 100, "/first");
  resolver.consume(perfdata::Exit{{2, 2}});
  BOOST_TEST(place(2, 2, 1000) == "/first+0");  // a dying thread is still sampled
  resolver.consume(perfdata::Fork{{2, 2}, 1, 1});
  BOOST_TEST(place(2, 2, 1000) == "/shell+0");
}

BOOST_AUTO_TEST_CASE(threads_that_have_exited_are_forgotten) {
  replay::Locations locations;
  replay::ModuleSet modules(metadata, {});
  std::size_t forgotten = 0;
  replay::ThreadTable threads(locations, [&](replay::ThreadSerial /*thread*/) { ++forgotten; });
  for (std::uint32_t tid = 2; tid < 10'002; ++tid) {
    threads.follow(perfdata::Fork{{1, tid}, 1, 1}, modules);
    threads.follow(perfdata::Exit{{1, tid}}, modules);
  }
  BOOST_TEST(threads.size() < 300U);
  BOOST_TEST(forgotten + threads.size() == 10'001U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
