#include "validators/sweep/shard.hpp"

#include <fmt/core.h>

#include "perfdata/io/errors.hpp"
#include "perfdata/io/numbers.hpp"
#include "perfdata/io/text.hpp"

namespace lbrsim::validators {

Shard Shard::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const auto index = parse_count(text.substr(0, slash));
  const auto count =
      slash == std::string_view::npos ? std::nullopt : parse_count(text.substr(slash + 1));
  if (!index || !count) throw InputError(fmt::format("expected I/N, as in 2/8, found '{}'", text));
  if (*count < 1 || *count > max_count) {
    throw InputError(
        fmt::format("there can be 1 to {} shards, not {}", with_separators(max_count), *count));
  }
  if (*index < 1 || *index > *count) {
    throw InputError(fmt::format("shards count from 1/{0} to {0}/{0}, found '{1}'", *count, text));
  }
  return {*index, *count};
}

std::string Shard::text() const { return fmt::format("{}/{}", index, count); }

}  // namespace lbrsim::validators
