#include "tests/property/for_all.hpp"

#include <fmt/core.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <boost/test/framework.hpp>
#include <boost/test/test_tools.hpp>
#include <boost/test/tree/test_unit.hpp>
#include <cstdlib>
#include <sstream>

#include "base/text/numbers.hpp"
#include "sim/generator/generator.hpp"
#include "validators/fuzz/shrink.hpp"

namespace lbrsim::test {
namespace {

std::uint64_t setting_in_environment(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr) return 1;
  const std::uint64_t number = parse_count(text).value_or(0);
  BOOST_REQUIRE_MESSAGE(number > 0, name << " is a whole number from 1 on, not '" << text << "'");
  return number;
}

template <typename Value, typename Describe>
void check_property(int cases, const rc::Gen<Value>& values, const Property<Value>& property,
                    Describe describe) {
  const std::uint64_t seed = setting_in_environment("LBRSIM_PROPERTY_SEED");
  const std::uint64_t scale = setting_in_environment("LBRSIM_PROPERTY_SCALE");
  const rc::detail::TestParams parameters{
      .seed = seed,
      .maxSuccess = cases * static_cast<int>(std::min<std::uint64_t>(scale, 1'000'000))};
  // Shrinking ends on the last value that failed.
  std::string counterexample;
  const auto run_case = [&] {
    const Value value = *values;
    try {
      property(value);
    } catch (const std::exception& error) {
      counterexample = fmt::format("{}\n\n{}", error.what(), describe(value));
      RC_FAIL(error.what());
    }
  };
  // The public rc::check draws its own seed, and prints instead of returning its result.
  rc::detail::TestListenerAdapter silent;
  const auto result =
      rc::detail::checkProperty(rc::detail::toProperty(run_case), {}, parameters, silent, {});
  std::ostringstream message;
  if (rc::detail::FailureResult failure; result.match(failure)) {
    message << fmt::format(
        "case {} fails, and after {} steps of shrinking: {}\nto repeat this: "
        "LBRSIM_PROPERTY_SEED={} LBRSIM_PROPERTY_SCALE={} ./dev test -R {}",
        failure.numSuccess + 1, failure.reproduce.shrinkPath.size(), counterexample, seed, scale,
        boost::unit_test::framework::current_test_case().full_name());
  } else {
    printResultMessage(result, message);
  }
  BOOST_REQUIRE_MESSAGE(result.template is<rc::detail::SuccessResult>(), message.str());
}

/// The generator and the shrinker are those of `lbrsim fuzz`.
rc::Gen<GeneratedProgram> any_program(Features allowed) {
  return [allowed](rc::Random random, int /*size*/) {
    return rc::shrinkable::shrinkRecur(
        sim::generate_program(random.next(), 0, allowed), [](const GeneratedProgram& program) {
          return rc::seq::fromContainer(validators::simpler_variants(program));
        });
  };
}

/// Of all 64 bits, even in the first and smallest cases.
rc::Gen<std::uint64_t> any_word() {
  return rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
}

rc::Gen<std::uint64_t> any_below(std::uint64_t limit) {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::uint64_t>(0, limit));
}

template <typename Item>
rc::Gen<std::vector<Item>> list_of(double scale, rc::Gen<Item> items) {
  return rc::gen::scale(scale, rc::gen::container<std::vector<Item>>(std::move(items)));
}

/// Each list of words stands for one record or event, and shrinks as rapidcheck's lists do.
rc::Gen<GeneratedCapture> any_capture() {
  const rc::Gen<DrawnWords> words = list_of(1, any_word());
  return rc::gen::apply(
      [](std::uint64_t mode, DrawnWords header, std::vector<DrawnWords> records) {
        return GeneratedCapture{static_cast<FileMode>(mode), std::move(header), std::move(records)};
      },
      any_below(file_mode_names.size()), words, list_of(0.4, words));
}

/// With only three, a collapse often uncovers another loop. Two share each end.
rc::Gen<perfdata::Branch> any_branch() {
  return rc::gen::apply(
      [](std::uint64_t number, std::uint64_t flags) {
        return perfdata::Branch{1 + number % 2, 1 + number / 2, flags};
      },
      any_below(3), any_below(1U << 24U));
}

}  // namespace

void for_all_programs(int cases, Features allowed, const Property<GeneratedProgram>& property) {
  check_property(cases, any_program(allowed), property, sim::to_yaml);
}

void for_all_batches(int cases, std::size_t batch_size, Features allowed,
                     const Property<std::vector<GeneratedProgram>>& property) {
  using Batch = std::vector<GeneratedProgram>;
  const rc::Gen<Batch> batches = [batch_size, allowed](rc::Random random, int /*size*/) {
    Batch batch;
    while (batch.size() < batch_size)
      batch.push_back(sim::generate_program(random.next(), 0, allowed));
    // Programs are dropped first, and those that are left are then made simpler.
    return rc::shrinkable::shrinkRecur(std::move(batch), [](const Batch& larger) {
      return rc::seq::concat(rc::shrink::removeChunks(larger),
                             rc::shrink::eachElement(larger, [](const GeneratedProgram& program) {
                               return rc::seq::fromContainer(validators::simpler_variants(program));
                             }));
    });
  };
  check_property(cases, batches, property, [](const Batch& batch) {
    std::string text;
    for (const GeneratedProgram& program : batch) text += "---\n" + to_yaml(program);
    return text;
  });
}

void for_all_captures(int cases, const Property<GeneratedCapture>& property) {
  check_property(cases, any_capture(), property, std::mem_fn(&GeneratedCapture::description));
}

void for_all_branch_stacks(int cases, const Property<std::vector<perfdata::Branch>>& property) {
  check_property(cases, list_of(0.64, any_branch()), property,
                 [](const std::vector<perfdata::Branch>& branches) {
                   std::string text;
                   for (const perfdata::Branch& branch : branches) {
                     text += fmt::format("{} -> {}, flags {:#x}\n", branch.from, branch.to,
                                         branch.flags);
                   }
                   return text;
                 });
}

}  // namespace lbrsim::test
