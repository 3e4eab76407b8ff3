#include "sim/program/assembler.hpp"

#include <algorithm>

namespace lbrsim::sim {
namespace {

constexpr std::uint32_t function_alignment = 16;
/// Longer work is spread evenly over this many instructions.
constexpr std::uint64_t max_work_instructions = 16;

}  // namespace

void Assembler::begin_image(Image image, Address code_start) {
  program_->images.push_back({std::move(image), code_start});
}

void Assembler::add_plt(const std::vector<std::pair<Label, Label>>& stubs) {
  Image& current = image();
  current.plt_start = position();
  if (stubs.empty()) return;
  // The first entry would call the dynamic linker, which has always run already.
  append(x86::ud2);
  pad();
  std::uint64_t slot = Image::got_position(position() + stubs.size() * Image::plt_entry_bytes) +
                       sizeof(std::uint64_t) * Image::reserved_got_slots;
  frame_bytes_ = return_address_bytes;
  for (const auto& [stub, target] : stubs) {
    bind(stub);
    emit(OpCode::jump, {0xff, 0x25}, target).branch_type = BranchType::indirect_jump;
    add_operand(static_cast<std::uint32_t>(slot - position() - sizeof(std::uint32_t)));
    pad();
    slot += sizeof(std::uint64_t);
  }
  current.functions.push_back({.start = current.plt_start, .size = position() - current.plt_start});
}

void Assembler::begin_function(Label label, Image::Function function) {
  function.start = position();
  image().functions.push_back(std::move(function));
  bind(label);
  frame_bytes_ = return_address_bytes;
  rbp_ = Image::SavedRbp::no;
  in_function_ = true;
}

void Assembler::end_function() {
  Image::Function& function = image().functions.back();
  function.size = position() - function.start;
  if (function.is_exported) image().lines_end = position();
  in_function_ = false;
  pad();
}

Label Assembler::new_label() {
  labels_.push_back(0);
  return Label{static_cast<std::uint32_t>(labels_.size() - 1)};
}

void Assembler::bind(Label label) {
  labels_.at(static_cast<std::size_t>(label)) = static_cast<OpIndex>(program_->ops.size());
}

void Assembler::set_place(Place place) { place_ = place; }

void Assembler::append(x86::Code bytes) { image().code.append(std::as_bytes(std::span(bytes))); }

void Assembler::pad() {
  while (position() % function_alignment != 0) append({0xcc});
}

Op& Assembler::emit(OpCode code, x86::Code bytes) {
  if (in_function_) {
    Image::Function& function = image().functions.back();
    auto& rows = function.frame_rows;
    const Image::FrameRow last = rows.empty() ? Image::FrameRow() : rows.back();
    if (rbp_ != last.rbp || (frame_bytes_ != last.frame_bytes && rbp_ != Image::SavedRbp::base))
      rows.push_back({position(), frame_bytes_, rbp_});
    auto& lines = image().lines;
    if (function.is_exported && (lines.empty() || lines.back().line != place_.line)) {
      lines.push_back({position(), place_.line});
    }
  }
  Op& op = program_->ops.emplace_back(Op{.code = code,
                                         .length = static_cast<std::uint8_t>(bytes.size()),
                                         .loop_depth = loop_depth_,
                                         .frame_bytes = frame_bytes_,
                                         .address = program_->images.back().code_start + position(),
                                         .place = place_});
  append(bytes);
  return op;
}

Op& Assembler::emit(OpCode code, x86::Code bytes, Label label) {
  uses_.push_back(
      {static_cast<OpIndex>(program_->ops.size()), label, program_->images.size() - 1, 0});
  return emit(code, bytes);
}

Op& Assembler::add_operand(std::uint32_t value) {
  image().code.u32(value);
  program_->ops.back().length += sizeof(value);
  return program_->ops.back();
}

Op& Assembler::emit_work(Range instructions) {
  Op& op = emit(OpCode::work, {});
  op.amount = instructions;
  for (auto left = std::min(instructions.high, max_work_instructions); left > 0; --left) {
    append(x86::add_rdx_rax);
    op.length += work_instruction_bytes;
  }
  return op;
}

Op& Assembler::emit_relative(OpCode code, x86::Code opcode, Label label, BranchType type) {
  emit(code, opcode, label).branch_type = type;
  uses_.back().displacement_end = position() + sizeof(std::uint32_t);
  return add_operand(0);
}

Op& Assembler::emit_call(Label label) {
  return emit_relative(OpCode::call, x86::call_relative, label, BranchType::call);
}

Op& Assembler::emit_jump(Label label) {
  return emit_relative(OpCode::jump, x86::jmp_relative, label, BranchType::jump);
}

Op& Assembler::emit_conditional(OpCode code, Label label) {
  return emit_relative(code, x86::jne_relative, label, BranchType::conditional);
}

Op& Assembler::emit_indirect(OpCode code, x86::Code bytes, BranchType type) {
  Op& op = emit(code, bytes);
  op.branch_type = type;
  return op;
}

void Assembler::emit_return() { emit_indirect(OpCode::ret, x86::ret, BranchType::ret); }

void Assembler::resize_frame(std::uint32_t bytes) {
  if (bytes == frame_bytes_) return;
  const bool grows = bytes > frame_bytes_;
  emit(OpCode::plain, {0x48, 0x81, grows ? std::uint8_t{0xec} : std::uint8_t{0xc4}});  // sub, add
  add_operand(grows ? bytes - frame_bytes_ : frame_bytes_ - bytes);
  frame_bytes_ = bytes;
}

void Assembler::open_frame(std::uint32_t bytes, FramePointer use) {
  if (use != FramePointer::omitted) {
    emit(OpCode::save_frame_pointer, x86::push_rbp);
    frame_bytes_ += sizeof(Address);
    rbp_ = Image::SavedRbp::yes;
  }
  if (use == FramePointer::kept) {
    emit(OpCode::set_frame_pointer, x86::mov_rsp_rbp);
    rbp_ = Image::SavedRbp::base;
  }
  resize_frame(bytes);
  if (use == FramePointer::reused) emit(OpCode::reuse_frame_pointer, x86::load_rbp);
}

void Assembler::close_frame() {
  switch (rbp_) {
    case Image::SavedRbp::no: resize_frame(return_address_bytes); break;
    case Image::SavedRbp::yes:
      resize_frame(return_address_bytes + sizeof(Address));
      emit(OpCode::restore_frame_pointer, x86::pop_rbp);
      break;
    case Image::SavedRbp::base: emit(OpCode::leave, x86::leave); break;
  }
  frame_bytes_ = return_address_bytes;
  rbp_ = Image::SavedRbp::no;
}

void Assembler::link() {
  for (const Use& use : uses_) {
    const OpIndex target = op_at(use.label);
    program_->ops[use.op].target = target;
    if (use.displacement_end == 0) continue;
    LoadedImage& loaded = program_->images[use.image];
    const std::uint64_t distance =
        program_->ops.at(target).address - (loaded.code_start + use.displacement_end);
    loaded.image.code.patch(use.displacement_end - sizeof(std::uint32_t),
                            static_cast<std::uint32_t>(distance));
  }
  for (WeightedChoice& choice : program_->choices) choice.target = op_at(Label{choice.target});
  for (CompiledTimer& timer : program_->timers) timer.handler = op_at(Label{timer.handler});
}

}  // namespace lbrsim::sim
