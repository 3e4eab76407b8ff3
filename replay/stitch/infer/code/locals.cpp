#include "replay/stitch/infer/code/locals.hpp"

#include <algorithm>

namespace lbrsim::replay::infer {
namespace {

std::optional<std::int32_t> local_at(CodeFacts::Binary& binary, LinkAddress address,
                                     binary::Instruction::StackAddress taken) {
  std::optional<std::int64_t> base;
  if (!taken.is_from_frame_pointer) {
    base = binary.frame_sizes.at(address);
  } else if (const auto rule = binary.module->unwind_table()->rule_at(address);
             rule && rule->base == binary::FrameRule::Base::frame_pointer) {
    base = rule->cfa_offset;
  }
  return base ? std::optional(static_cast<std::int32_t>(*base - taken.offset)) : std::nullopt;
}

}  // namespace

Locals::Frame Locals::read(ProcedureId procedure) {
  using binary::Flow;
  Frame frame;
  std::vector<std::int32_t> recent;
  code_->for_each_instruction(procedure, [&](LinkAddress address, const binary::Instruction& own) {
    if (own.flow == Flow::call && !recent.empty())
      frame.passed[code_->locate(procedure, address)] = recent;
    if (own.flow != Flow::next && own.flow != Flow::conditional_jump) recent.clear();
    if (!own.stack_address) return;
    if (const auto local = local_at(*code_->binary_of(procedure), address, *own.stack_address))
      frame.all.push_back(recent.emplace_back(*local));
  });
  return frame;
}

const Locals::Frame& Locals::frame_of(ProcedureId procedure) {
  const auto [entry, is_new] = frames_.try_emplace(procedure);
  Frame& frame = entry->second;
  const binary::CallGraph::Node* node = code_->node_of(procedure);
  if (!is_new || node == nullptr) return frame;
  frame = read(procedure);
  // A cold part runs in its host's frame.
  if (code_->is_cold_part(procedure) && !node->jumped_from.empty()) {
    const ProcedureId host =
        code_->procedure_for(*code_->binary_of(procedure), node->jumped_from[0]);
    std::ranges::copy(read(host).all, std::back_inserter(frame.all));
  }
  std::ranges::sort(frame.all);
  frame.all.erase(std::ranges::unique(frame.all).begin(), frame.all.end());
  return frame;
}

std::span<const std::int32_t> Locals::passed_at(LocationId site) {
  const Frame& frame = frame_of(code_->procedure_at(site));
  const auto found = frame.passed.find(site);
  return found == frame.passed.end() ? std::span<const std::int32_t>() : found->second;
}

}  // namespace lbrsim::replay::infer
