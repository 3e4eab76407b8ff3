#include "sim/case/truth.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "sim/case/truth_format.hpp"

namespace lbrsim::sim {
namespace {

std::pair<std::uint64_t, std::uint32_t> order_of(const TrueSample& sample) {
  return {sample.time, sample.tid};
}

}  // namespace

class TruthParser {
 public:
  TruthParser(Bytes content, std::string_view name) : input_(content, name, 0, "truth file") {}

  Truth parse(std::string_view name) && {
    if (input_.padded_text(std::min(input_.remaining(), truth_format::magic.size())) !=
        truth_format::magic) {
      throw InputError::in_file(name, "is not a truth file");
    }
    if (const std::uint32_t version = input_.u32(); version != truth_format::version) {
      throw InputError::in_file(name, unknown_format_cause(version, truth_format::version));
    }
    while (read_record()) {
    }
    std::ranges::stable_sort(truth_.samples_, {}, order_of);
    return std::move(truth_);
  }

 private:
  bool read_record() {
    using truth_format::Tag;
    switch (input_.read<Tag>()) {
      case Tag::node: {
        const StackId parent = read_stack();
        truth_.nodes_.push_back({input_.read<Address>(), parent, truth_.depth(parent) + 1});
        return true;
      }
      case Tag::sample:
        truth_.samples_.push_back({.time = input_.u64(),
                                   .ip = input_.read<Address>(),
                                   .pid = input_.u32(),
                                   .tid = input_.u32(),
                                   .stack = read_stack()});
        return true;
      case Tag::history: read_history<std::uint8_t>(); return true;
      case Tag::long_history: read_history<std::uint16_t>(); return true;
      case Tag::end:
        if (input_.u64() != truth_.samples_.size()) input_.fail("its sample count is wrong");
        return false;
    }
    input_.fail("a record has an unknown tag");
  }

  StackId read_stack() {
    const auto stack = input_.read<StackId>();
    if (index(stack) >= truth_.nodes_.size()) input_.fail("a stack is used before it is defined");
    return stack;
  }

  template <typename Count>
  void read_history() {
    if (truth_.samples_.empty()) input_.fail("a branch history has no sample");
    TrueHistory& history = truth_.histories_.emplace_back();
    for (auto left = input_.read<Count>(); left > 0; --left) {
      history.branches.push_back(input_.read<TrueBranch>());
    }
    for (auto left = input_.read<Count>(); left > 0; --left) {
      const TrueLoop& loop = history.loops.emplace_back(input_.read<TrueLoop>());
      const std::size_t end = std::size_t{loop.newest} + loop.length;
      if (end > history.branches.size() || loop.back_edge < loop.newest || loop.back_edge >= end) {
        input_.fail("a loop lies outside its branches");
      }
    }
    truth_.samples_.back().history = static_cast<std::uint32_t>(truth_.histories_.size());
  }

  ByteReader input_;
  Truth truth_;
};

Truth Truth::load(const std::string& path) {
  InputFile file(path);
  const auto content = file.read_whole();
  return TruthParser(content, path).parse(path);
}

const TrueSample* Truth::find(std::uint32_t tid, std::uint64_t time) const {
  const std::pair key{time, tid};
  const auto found = std::ranges::lower_bound(samples_, key, {}, order_of);
  return found != samples_.end() && order_of(*found) == key ? &*found : nullptr;
}

void Truth::copy_sites(StackId stack, std::vector<Address>& sites) const {
  sites.clear();
  for (; stack != empty_stack; stack = nodes_[index(stack)].parent) {
    sites.push_back(nodes_[index(stack)].site);
  }
}

}  // namespace lbrsim::sim
