#include "sim/machine/process_code.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "sim/cpu/mapped_code.hpp"

namespace lbrsim::sim {
namespace {

const LoadedImage* image_at(const Program& program, Address address) {
  const auto found = std::ranges::find_if(program.images, [&](const LoadedImage& loaded) {
    return address - loaded.code_start < loaded.image.code.size();
  });
  return found == program.images.end() ? nullptr : &*found;
}

}  // namespace

void ProcessCode::inherit(const Task& child, const Task& parent) {
  if (child.pid == parent.pid) return;
  closed_.erase(child.pid);
  if (const auto found = closed_.find(parent.pid); found != closed_.end())
    closed_[child.pid] = found->second;
}

bool ProcessCode::open(const Task& task, const Op& op) {
  if (!is_closed(task, task.program->images[op.amount.low])) return false;
  closed_[task.pid].reset(op.amount.low);
  return true;
}

void ProcessCode::close(const Task& task, const Op& op) {
  const auto is_inside = [&](Address address) {
    return image_at(*task.program, address) == &task.program->images[op.amount.low];
  };
  if (is_inside(op.address) ||
      std::ranges::any_of(task.running.frames, is_inside, &StackFrame::site))
    scenario_->fail(op.place, "this 'dlclose' ran while the library's code was on its stack");
  closed_[task.pid].set(op.amount.low);
}

bool ProcessCode::is_closed(const Task& task, const LoadedImage& loaded) const {
  const auto found = closed_.find(task.pid);
  return found != closed_.end() &&
         found->second[static_cast<std::size_t>(&loaded - task.program->images.data())];
}

void ProcessCode::check_is_open(const Task& task) const {
  if (!closed_.contains(task.pid)) return;
  const LoadedImage& loaded = *image_at(*task.program, task.next_op().address);
  if (!is_closed(task, loaded)) return;
  scenario_->fail(task.next_op().place,
                  fmt::format("this ran after 'dlclose: {0}'; put 'dlopen: {0}' before the call",
                              loaded.image.name));
}

bool ProcessCode::holds_call(const Task& task, Address address) const {
  const LoadedImage* loaded = image_at(*task.program, address);
  if (loaded == nullptr || is_closed(task, *loaded)) return false;
  const Bytes code = loaded->image.code.bytes().subspan(address - loaded->code_start);
  std::array<std::uint8_t, 15> longest_instruction{};
  std::memcpy(longest_instruction.data(), code.data(),
              std::min(code.size(), longest_instruction.size()));
  return starts_with_call(longest_instruction);
}

}  // namespace lbrsim::sim
