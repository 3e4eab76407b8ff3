#pragma once

#include <initializer_list>
#include <string>
#include <tuple>
#include <vector>

#include "sim/program/program.hpp"

namespace lbrsim::sim {

/// A place in the code that can be named before it is reached.
enum class Label : std::uint32_t {};

/// The few x86-64 encodings that programs are made of.
namespace x86 {
using Code = std::initializer_list<std::uint8_t>;
inline constexpr Code add_rdx_rax{0x48, 0x01, 0xd0};
inline constexpr Code call_rax{0xff, 0xd0};
inline constexpr Code call_relative{0xe8};
inline constexpr Code jmp_rax{0xff, 0xe0};
inline constexpr Code jmp_relative{0xe9};
inline constexpr Code jne_relative{0x0f, 0x85};
inline constexpr Code leave{0xc9};
inline constexpr Code load_rbp{0x48, 0x8b, 0x2f};
inline constexpr Code load_rax{0x48, 0x8b, 0x07};  // mov (%rdi),%rax: the target stays unknown
inline constexpr Code load_rsp{0x48, 0x8b, 0x27};
inline constexpr Code mov_rsp_rbp{0x48, 0x89, 0xe5};
inline constexpr Code nop{0x90};
inline constexpr Code pause{0xf3, 0x90};
inline constexpr Code pop_rax{0x58};
inline constexpr Code pop_rbp{0x5d};
inline constexpr Code push_rbp{0x55};
inline constexpr Code ret{0xc3};
inline constexpr Code store_rax_on_stack{0x48, 0x89, 0x04, 0x24};
inline constexpr Code sub_rax_rsp{0x48, 0x29, 0xc4};
inline constexpr Code syscall{0x0f, 0x05};
inline constexpr Code sysret{0x48, 0x0f, 0x07};
inline constexpr Code ud2{0x0f, 0x0b};
}  // namespace x86

/// Writes machine code and the operations that model it, in step.
class Assembler {
 public:
  explicit Assembler(Program& program) : program_(&program) {}

  /// Gives `code_start` to the code that follows.
  void begin_image(Image image, Address code_start);
  Image& image() { return program_->images.back().image; }
  /// Ends the image with a stub for each of its imports: the stub's label, and its target's.
  void add_plt(const std::vector<std::pair<Label, Label>>& stubs);

  void begin_function(Label label, Image::Function function);
  void end_function();

  Label new_label();
  void bind(Label label);
  /// The source of the operations that follow.
  void set_place(Place place);
  std::uint32_t& frame_bytes() { return frame_bytes_; }
  std::uint32_t& loop_depth() { return loop_depth_; }

  /// The references that these return last until the next operation is added.
  Op& emit(OpCode code, x86::Code bytes);
  /// The operation's target is `label`, but its code does not show that.
  Op& emit(OpCode code, x86::Code bytes, Label label);
  Op& emit_work(Range instructions);
  Op& emit_call(Label label);
  Op& emit_jump(Label label);
  Op& emit_conditional(OpCode code, Label label);
  Op& emit_indirect(OpCode code, x86::Code bytes, perfdata::BranchType type);
  void emit_return();
  /// Writes a prologue for a frame of `bytes`, with the return address.
  void open_frame(std::uint32_t bytes, FramePointer use);
  /// Writes an epilogue and the branch out, for code that may go on after them.
  template <typename EmitBranch>
  void leave_frame(EmitBranch emit_branch) {
    const std::pair open(frame_bytes_, rbp_);
    close_frame();
    emit_branch();
    std::tie(frame_bytes_, rbp_) = open;
  }

  /// Fills in every use of a label, once all are bound.
  void link();
  OpIndex op_at(Label label) const { return labels_.at(static_cast<std::size_t>(label)); }

 private:
  struct Use {
    OpIndex op;
    Label label;
    std::size_t image;
    std::uint32_t displacement_end;  // 0 if the code has none
  };

  std::uint32_t position() { return static_cast<std::uint32_t>(image().code.size()); }
  void append(x86::Code bytes);
  void pad();
  void resize_frame(std::uint32_t bytes);
  void close_frame();
  Op& emit_relative(OpCode code, x86::Code opcode, Label label, perfdata::BranchType type);
  Op& add_operand(std::uint32_t value);

  Program* program_;
  std::vector<OpIndex> labels_;
  std::vector<Use> uses_;
  Place place_;
  std::uint32_t frame_bytes_ = 0;
  Image::SavedRbp rbp_ = Image::SavedRbp::no;
  std::uint32_t loop_depth_ = 0;
  bool in_function_ = false;
};

}  // namespace lbrsim::sim
