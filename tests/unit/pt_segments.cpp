#include "replay/trace/decode/pt_segments.hpp"

#include "perfdata/format/trace.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

const std::string psb = "\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82";

/// A piece or a segment that follows a loss starts with "!".
Words segments_of(const Words& pieces) {
  auto piece = pieces.begin();
  replay::PtSegments segments([&]() -> std::optional<replay::PtBytes> {
    if (piece == pieces.end()) return std::nullopt;
    const std::string_view text = *piece++;
    return replay::PtBytes{bytes_of(text.substr(text.starts_with('!') ? 1 : 0)),
                           text.starts_with('!')};
  });
  Words found;
  while (const auto segment = segments.next())
    found.push_back((segment->follows_loss ? "!" : "") + std::string(text_of(segment->packets)));
  return found;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(pt_segments)

BOOST_AUTO_TEST_CASE(a_queue_is_cut_at_each_psb_wherever_its_buffers_end) {
  // The second segment ends in an address whose last bytes look like the start of a PSB.
  const Words expected{"junk", psb + "one\2\x82", psb + "two", psb + "three"};
  const std::string queue = expected[0] + expected[1] + expected[2] + expected[3];
  for (std::size_t size = 1; size <= queue.size(); ++size) {
    Words pieces;
    for (std::size_t start = 0; start < queue.size(); start += size)
      pieces.push_back(queue.substr(start, size));
    BOOST_TEST((segments_of(pieces) == expected), "pieces of " << size);
  }
}

BOOST_AUTO_TEST_CASE(no_segment_spans_a_loss_and_a_loss_at_the_end_is_kept) {
  const Words expected{psb + "one", "!rest", psb + "two", "!"};
  BOOST_TEST((segments_of({psb + "one", "!rest" + psb, "two", "!"}) == expected));
}

BOOST_AUTO_TEST_CASE(the_clock_converts_a_counter_whose_product_would_overflow) {
  // A third of a nanosecond for each tick, to one part in 2^32.
  const perfdata::TraceClock clock{.shift = 32, .multiplier = 0x5555'5555, .zero = 5};
  BOOST_TEST(clock.time_of(std::uint64_t{3} << 52U) == 5 + (std::uint64_t{0xffff'ffff} << 20U));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
