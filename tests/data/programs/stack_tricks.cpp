// Each trick ends in `rest`, where the samples fall, by a path that the tests know.

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <vector>

// With C linkage the symbols are the plain names that the tests look for.
namespace {
extern "C" {

void rest() {
  for (volatile int count = 0; count < 20'000;) count = count + 1;
}

sigjmp_buf landing;

void leave(int depth, bool by_exception) {
  if (depth > 0) leave(depth - 1, by_exception);
  if (by_exception) throw std::runtime_error("leave");
  siglongjmp(landing, 1);
}

void jump() {
  if (sigsetjmp(landing, 1) == 0) leave(5, false);
  rest();
}

void exception() {
  try {
    leave(5, true);
  } catch (const std::runtime_error&) {
    rest();
  }
}

void handler(int /*signal*/) {
  // An aligned SSE store, which crashes on a misaligned signal frame.
  // NOLINTNEXTLINE(misc-const-correctness)
  alignas(16) std::array<char, 16> vector{};
  asm volatile("movaps %%xmm0, %0" : "=m"(vector));
  rest();
  siglongjmp(landing, 1);
}

void fault() {
  *static_cast<volatile char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 0;
}

void signal_stack() {
  // Above the interrupted frames, where its addresses alone would end them.
  std::array<char, 1U << 16U> memory{};
  const stack_t stack{memory.data(), 0, memory.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
  if (sigsetjmp(landing, 1) == 0) fault();
  rest();
}

std::array<ucontext_t, 2> contexts;

void produce() {
  swapcontext(&contexts[1], contexts.data());
  rest();
}

void producer() { produce(); }

void coroutine() {
  std::array<char, 1U << 16U> memory{};
  getcontext(&contexts[1]);
  contexts[1].uc_stack = {memory.data(), 0, memory.size()};
  contexts[1].uc_link = contexts.data();
  makecontext(&contexts[1], producer, 0);
  swapcontext(contexts.data(), &contexts[1]);
  swapcontext(contexts.data(), &contexts[1]);
  rest();
}

void* worker(void* /*unused*/) {
  rest();
  return nullptr;
}

void thread() {
  pthread_t id{};
  pthread_create(&id, nullptr, worker, nullptr);
  pthread_join(id, nullptr);
}

void child() {
  if (fork() == 0) {
    rest();
    _exit(0);
  }
  wait(nullptr);
}

void generated() {
  // push %rax; call *%rdi; pop %rax; ret
  constexpr std::string_view code = "\x50\xff\xd7\x58\xc3";
  void* page =
      mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(page, code.data(), code.size());
  reinterpret_cast<void (*)(void (*)())>(page)(rest);
}

void library() {
  auto* checksum = reinterpret_cast<unsigned long (*)(unsigned long, const void*, unsigned)>(
      dlsym(dlopen("libz.so.1", RTLD_NOW), "adler32"));
  const std::vector<char> zeros(100'000);
  checksum(0, zeros.data(), static_cast<unsigned>(zeros.size()));
}

void crash() {
  rest();
  std::abort();
}
}
}  // namespace

int main(int /*count*/, char** arguments) {
  const std::array<std::pair<std::string_view, void (*)()>, 9> tricks{
      {{"jump", jump},
       {"exception", exception},
       {"signal_stack", signal_stack},
       {"coroutine", coroutine},
       {"thread", thread},
       {"child", child},
       {"generated", generated},
       {"library", library},
       {"crash", crash}}};
  for (const auto& [name, trick] : tricks) {
    if (name == arguments[1]) trick();
  }
}
