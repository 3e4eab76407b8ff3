#include "replay/capture/code_filter.hpp"

#include "base/text/text.hpp"

namespace lbrsim::replay {

bool CodeFilter::has_module(std::string_view path) const {
  return modules.empty() || modules.contains(path) ||
         modules.contains(path.substr(path.rfind('/') + 1));
}

CodeFilter::Verdict CodeFilter::judge(std::string_view function, bool has_symbol) const {
  if ((needs_symbol && !has_symbol) || function.find(symbol_part) == std::string_view::npos)
    return Verdict::dropped;
  const bool is_listed = (symbols.empty() && addresses.empty()) || symbols.contains(function);
  return is_listed ? Verdict::kept : Verdict::kept_at_listed_address;
}

bool CodeFilter::passes(Verdict verdict, std::uint64_t address) const {
  return verdict == Verdict::kept ||
         (verdict == Verdict::kept_at_listed_address && addresses.contains(address));
}

bool CodeFilter::keeps(const ResolvedSample& sample, Locations& locations) {
  if (!is_given()) return true;
  const LocationId place = sample.leaf.location;
  const Verdict verdict = verdicts_.get(place, [&] {
    // perf knows a kernel module by its tag, as in "[e1000]".
    const binary::Module* module = locations[place].module;
    const bool has_tag =
        module != nullptr && modules.contains(printable(module->identity().kallsyms_tag));
    if (!has_tag && !has_module(locations.module_path(place))) return Verdict::dropped;
    const Function& function = locations.function_at(place);
    return judge(function.name, function.has_symbol);
  });
  return passes(verdict, sample.sample->ip);
}

bool CodeFilter::keeps(std::string_view path, std::string_view symbol,
                       std::uint64_t address) const {
  return has_module(path) && passes(judge(symbol, !symbol.empty()), address);
}

}  // namespace lbrsim::replay
