#include "cli/common/stitcher_flags.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/errors.hpp"

namespace lbrsim::cli {
namespace {

void declare_stitch_lbr(Arguments& arguments, bool& stitch_lbr) {
  arguments.flag("--stitch-lbr", stitch_lbr, "The same as --stitch perf");
}

}  // namespace

void StitcherChoice::declare(Arguments& arguments) {
  arguments.choice(
      "--stitch", "stitcher", words_of(replay::stitcher_names()),
      usual_.empty() ? "One of our stitchers" : fmt::format("The stitcher (default: {})", usual_),
      [this](std::size_t chosen) { given_ = replay::stitcher_names()[chosen]; });
  declare_stitch_lbr(arguments, stitch_lbr_);
}

std::string StitcherChoice::name() const {
  if (!stitch_lbr_) return std::string(given_.empty() ? usual_ : given_);
  if (given_.empty() || replay::stitcher_named(given_).is_perfs_rule)
    return replay::stitcher_name::perf;
  throw InputError(
      fmt::format("--stitch-lbr means --stitch perf, so it cannot go with --stitch {}", given_));
}

void StitcherList::declare(Arguments& arguments) {
  arguments.choices(
      "--stitch", "stitcher", words_of(replay::stitcher_names()), "Only these stitchers",
      [this](std::size_t chosen) { given_.push_back(replay::stitcher_names()[chosen]); });
  declare_stitch_lbr(arguments, stitch_lbr_);
}

std::vector<std::string> StitcherList::names() const {
  Arguments::Words wanted = is_given() ? given_ : words_of(replay::stitcher_names());
  if (stitch_lbr_) wanted.emplace_back(replay::stitcher_name::perf);
  std::vector<std::string> names;
  for (const std::string_view name : wanted) {
    if (std::ranges::find(names, name) == names.end()) names.emplace_back(name);
  }
  return names;
}

StitcherList StitcherList::without_perfs_rule() const {
  StitcherList others;
  for (const std::string& name : names()) {
    const replay::StitcherDescriptor& stitcher = replay::stitcher_named(name);
    if (!stitcher.is_perfs_rule) others.given_.emplace_back(stitcher.name);
  }
  if (!others.is_given()) others.given_.emplace_back(replay::stitcher_name::none);
  return others;
}

}  // namespace lbrsim::cli
