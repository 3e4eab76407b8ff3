#include "validators/outside/spelling.hpp"

#include <algorithm>

#include "base/text/text.hpp"
#include "binary/code/instruction.hpp"
#include "binary/code/return_address.hpp"

namespace lbrsim::validators {
namespace {

std::string_view file_name_in(std::string_view path) {
  constexpr std::string_view deleted = " (deleted)";
  if (path.ends_with(deleted)) path.remove_suffix(deleted.size());
  return path.substr(path.rfind('/') + 1);
}

/// By its name, raw or with its control bytes shown; or by its place in a cache of build ids.
bool names_file(std::string_view printed, std::string_view path, std::string_view build_id) {
  constexpr std::size_t folder_digits = 2;
  return printable(file_name_in(printed)) == printable(file_name_in(path)) ||
         (build_id.size() > 2 * folder_digits &&
          printed.find(build_id.substr(folder_digits)) != std::string_view::npos);
}

bool names_module(std::string_view printed, const binary::Module& module) {
  return names_file(printed, module.identity().path, module.identity().build_id);
}

unsigned call_length_at(const binary::ElfFile& code, LinkAddress address) {
  const auto instruction = binary::decode_instruction(code.bytes_at(address), raw(address));
  return instruction && instruction->flow == binary::Flow::call ? instruction->length : 0;
}

}  // namespace

FrameMatcher::ModuleFit FrameMatcher::module_fit(PrintedFrameId printed,
                                                 const binary::Module* module) {
  const std::string& name = (*answers_)[printed].module;
  if (name.empty() || module == nullptr) return ModuleFit::fits;
  const auto [entry, is_new] = fits_.try_emplace({printed, module}, ModuleFit::fits);
  if (!is_new || name == "[unknown]" || name == "unknown" || names_module(name, *module))
    return entry->second;
  const bool is_another =
      std::ranges::any_of(resolver_->metadata().build_ids,
                          [&](const perfdata::BuildIdEntry& file) {
                            return names_file(name, file.path, file.build_id);
                          }) ||
      (thread_ != nullptr &&
       std::ranges::any_of(thread_->memory().space().by_start(), [&](const auto& mapping) {
         return names_module(name, *mapping.second.module);
       }));
  return entry->second = is_another ? ModuleFit::another : ModuleFit::unknown;
}

std::array<std::optional<std::uint64_t>, 3> FrameMatcher::forms_of(PrintedFrameId printed,
                                                                   const replay::Frame& frame) {
  replay::Locations& locations = resolver_->locations();
  const replay::Location location = locations[frame.location];
  if (location.module == nullptr || module_fit(printed, location.module) == ModuleFit::another)
    return {raw(frame.address)};
  const auto link_address = locations.describe(frame.location).link_address;
  return {raw(frame.address), raw(location.offset),
          link_address ? std::optional(raw(*link_address)) : std::nullopt};
}

std::optional<std::uint64_t> FrameMatcher::distance(PrintedFrameId printed,
                                                    const replay::Frame& call) {
  const std::uint64_t value = (*answers_)[printed].value;
  const std::uint64_t bytes = distance_within_page(value, raw(call.address));
  if (bytes > binary::any_instruction_length.most) return std::nullopt;
  if (value - bytes == raw(call.address)) return bytes;
  return std::ranges::count(forms_of(printed, call), value - bytes) > 0 ? std::optional(bytes)
                                                                        : std::nullopt;
}

FrameMatcher::CallFacts FrameMatcher::facts_of(replay::LocationId call) {
  const auto [entry, is_new] = facts_.try_emplace(call);
  CallFacts& facts = entry->second;
  if (!is_new) return facts;
  replay::Locations& locations = resolver_->locations();
  const replay::Description place = locations.describe(call);
  const binary::ElfFile* code = place.link_address ? locations[call].module->code() : nullptr;
  if (!place.link_address || code == nullptr) return facts;
  const LinkAddress site = *place.link_address;
  facts.length = call_length_at(*code, site);
  facts.precedes_call = facts.length > 0 && call_length_at(*code, site + facts.length) > 0;
  // Without a symbol to decode from, any bytes that read as such a call have to count.
  if (place.symbol_offset > 0) {
    facts.follows_call = binary::length_of_call_before(site, site - place.symbol_offset, *code) > 0;
  } else {
    for (auto back = binary::usual_call_length.least; back <= binary::usual_call_length.most;
         ++back)
      facts.follows_call = facts.follows_call || call_length_at(*code, site - back) == back;
  }
  return facts;
}

SpellingHabits FrameMatcher::learn_habits(std::span<const replay::Frame> known_calls) {
  absl::flat_hash_map<std::uint64_t, std::vector<replay::Frame>> by_place_in_page;
  for (const replay::Frame& call : known_calls)
    by_place_in_page[distance_within_page(raw(call.address), 0)].push_back(call);
  SpellingHabits habits;
  for (const PrintedFrameId printed : answers_->calls()) {
    SpellingHabits readings;
    bool is_ambiguous = false;
    for (std::uint64_t back = 0; back <= binary::any_instruction_length.most; ++back) {
      const std::uint64_t place = distance_within_page((*answers_)[printed].value, back);
      for (const replay::Frame& call : by_place_in_page[place]) {
        if (is_call(printed, call) == Match::no) continue;
        const CallFacts facts = facts_of(call.location);
        (back == 0 ? readings.gives_sites : readings.gives_returns) = true;
        is_ambiguous = is_ambiguous || (back == 0 ? facts.follows_call || is_at_stand_in(call)
                                                  : back == facts.length && facts.precedes_call);
      }
    }
    if (is_ambiguous || readings.gives_sites == readings.gives_returns) continue;
    (readings.gives_sites ? habits.gives_sites : habits.gives_returns) = true;
  }
  return habits;
}

FrameMatcher::Match FrameMatcher::is_call(PrintedFrameId printed, const replay::Frame& call) {
  const auto bytes = distance(printed, call);
  if (!bytes) return Match::no;
  const bool gives_only_sites = habits_.gives_sites && !habits_.gives_returns;
  const bool gives_only_returns = habits_.gives_returns && !habits_.gives_sites;
  if (*bytes == 0)
    return gives_only_returns && facts_of(call.location).follows_call ? Match::no : Match::yes;
  const CallFacts facts = facts_of(call.location);
  if (facts.length == 0) {
    return *bytes <= binary::usual_call_length.most && !gives_only_sites ? Match::undecided
                                                                         : Match::no;
  }
  // Some unwinders step one byte back from the return address, into the call.
  const bool is_return = *bytes + 1 == facts.length ||
                         (*bytes == facts.length && !(gives_only_sites && facts.precedes_call));
  return is_return ? Match::yes : Match::no;
}

bool FrameMatcher::is_at_stand_in(const replay::Frame& frame) {
  return resolver_->locations().offset_in_function(frame.location) == replay::guessed_site_offset;
}

bool FrameMatcher::stands_for_function(PrintedFrameId printed, const replay::Frame& call) {
  const bool gives_only_returns = habits_.gives_returns && !habits_.gives_sites;
  if (is_call(printed, call) != Match::no)
    return gives_only_returns && distance(printed, call) == 0U && is_at_stand_in(call);
  const Address address{resolver_->locations().stand_in_for(call.location, raw(call.address))};
  const replay::Frame stand_in{address, resolver_->locate(address)};
  // From a tool that gives sites, the address of another call is that call.
  return distance(printed, stand_in) == 0U &&
         (gives_only_returns || facts_of(stand_in.location).length == 0);
}

std::optional<replay::Frame> FrameMatcher::within_function(PrintedFrameId printed,
                                                           const replay::Frame& frame,
                                                           bool may_be_return) {
  replay::Locations& locations = resolver_->locations();
  const replay::FunctionId function = locations.describe(frame.location).function;
  const binary::AddressSpace& space = thread_->memory().space();
  const std::uint64_t value =
      (*answers_)[printed].value - (may_be_return && !habits_.gives_sites ? 1 : 0);
  for (const auto form : forms_of(printed, frame)) {
    if (!form) continue;
    const Address address = frame.address + (value - *form);
    if (address == frame.address) return frame;
    if (space.find(address) == nullptr) continue;
    const replay::LocationId location = resolver_->locate(address);
    if (locations.describe(location).function == function) return replay::Frame{address, location};
  }
  return std::nullopt;
}

replay::Frame FrameMatcher::locate(PrintedFrameId printed, const replay::Frame& near,
                                   bool is_of_call) {
  const binary::AddressSpace& space = thread_->memory().space();
  // A return address may be the next call's site, or the next function's start.
  const bool is_return = is_of_call && habits_.gives_returns && !habits_.gives_sites;
  const std::uint64_t value = (*answers_)[printed].value - (is_return ? 1 : 0);
  const auto at = [&](Address address) {
    return replay::Frame{address, resolver_->locate(address)};
  };
  const auto fits = [&](const binary::Mapping* mapping) {
    return mapping != nullptr && module_fit(printed, mapping->module) != ModuleFit::another;
  };
  if (fits(space.find(Address{value}))) return at(Address{value});
  const binary::Mapping* home = space.find(near.address);
  for (const auto form : forms_of(printed, near)) {
    const Address address = near.address + (value - form.value_or(0));
    if (form && fits(home) && space.find(address) == home) return at(address);
  }
  for (const auto& [start, mapping] : space.by_start()) {
    const std::uint64_t into = FileOffset{value} - mapping.offset;
    if (into < mapping.end - start && fits(&mapping)) return at(start + into);
  }
  return at(Address{value});
}

}  // namespace lbrsim::validators
