// The emulator's back end, held against the processor.

#include <fmt/core.h>

#include <array>

#include "sim/random.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

/// Writes functions of random instructions that read no undefined flag. They leave r15, which
/// points at their memory, and r14, which is a small index.
class RandomInstructions {
 public:
  std::string function() {
    std::string text;
    for (std::uint64_t count = 1 + random_.below(16); count > 0; --count) {
      size_ = random_.below(4);
      text += random_.below(4) == 0 ? flag_use() : any_instruction();
    }
    return text + "ret\n";
  }

 private:
  std::string one_of(const Words& words) { return words[random_.below(words.size())]; }

  std::string name(std::size_t size) {
    const std::array<Words, 4> names{
        Words{"al", "bl", "cl", "dl", "sil", "dil", "bpl", "r8b", "r9b", "r10b", "r13b"},
        Words{"ax", "bx", "cx", "dx", "si", "di", "bp", "r8w", "r9w", "r11w", "r12w"},
        Words{"eax", "ebx", "ecx", "edx", "esi", "edi", "ebp", "r8d", "r10d", "r11d", "r13d"},
        Words{"rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "r9", "r10", "r11", "r12"}};
    return one_of(names.at(size));
  }

  std::string place() {
    const std::string index = one_of({"", "+r14", "+r14*4", "+r14*8"});
    return fmt::format("[r15{}+{}]", index, random_.below(200));
  }
  std::string memory(std::size_t size) {
    return Words{"byte", "word", "dword", "qword"}[size] + " ptr " + place();
  }
  std::string either(std::size_t size) { return random_.below(3) == 0 ? memory(size) : name(size); }

  std::string number() {
    Words numbers{"0", "1", "-1", "127", "-128"};
    if (size_ > 0) numbers.insert(numbers.end(), {"128", "255", "-129", "32767"});
    if (size_ > 1) numbers.insert(numbers.end(), {"65535", "0x7fffffff", "-0x80000000"});
    return one_of(numbers);
  }

  std::string with_two(const Words& mnemonics) {
    const std::string operands =
        one_of({name(size_) + "," + either(size_), either(size_) + "," + name(size_),
                either(size_) + "," + number()});
    return one_of(mnemonics) + " " + operands + "\n";
  }

  std::string any_instruction() {
    const std::size_t wide = std::max<std::size_t>(size_, 1);
    // On two bytes, Valgrind cannot decode lea, and gets xchg with ax wrong.
    const std::size_t full = std::max<std::size_t>(size_, 2);
    const std::string vector = one_of({"xmm0", "xmm1"});
    return one_of({
        with_two({"mov"}),
        with_two({"add", "sub", "and", "or", "xor"}),
        one_of({"not ", "neg ", "inc ", "dec ", "mul ", "imul "}) + either(size_) + "\n",
        one_of({"shl ", "shr ", "sar ", "rol ", "ror "}) + either(size_) +
            one_of({",1\n", ",3\n", ",7\n", ",31\n", ",cl\n"}),
        one_of({"movzx ", "movsx "}) + name(wide) + "," +
            either(random_.below(std::min<std::size_t>(wide, 2))) + "\n",
        "movsxd " + name(3) + "," + either(2) + "\n",
        "imul " + name(wide) + "," + either(wide) + one_of({"\n", ",100\n", ",-3000\n"}),
        "lea " + name(full) + ",[" + name(3) + "+" + name(3) + one_of({"", "*2", "*8"}) +
            one_of({"]\n", "-8]\n", "+0x7fffffff]\n"}),
        "movabs " + name(3) + one_of({",0x80000000\n", ",0x123456789abcdef0\n"}),
        "xchg " + name(full) + "," + name(full) + "\n",
        "push " + either(3) + "\npop " + name(3) + "\n",
        one_of({"cdq\n", "cqo\n", "cdqe\n", "mov ah,bl\n", "add dl,ch\n", "bswap eax\n"}),
        one_of({"movups " + vector + "," + place(), "movups " + place() + "," + vector,
                "movq " + vector + "," + either(3), "movd " + vector + "," + either(2),
                "movq " + either(3) + "," + vector, "punpcklqdq xmm0,xmm1", "pxor xmm1,xmm1"}) +
            "\n",
    });
  }

  /// The flags may have to last into another block.
  std::string flag_use() {
    const std::string condition =
        one_of({"e", "ne", "b", "ae", "be", "a", "l", "ge", "le", "g", "s", "ns", "o", "p"});
    const std::size_t wide = std::max<std::size_t>(size_, 1);
    std::string text = with_two({"cmp", "cmp", "test", "add", "sub", "and"});
    text += one_of({"", "", "jmp 1f\n1:\n", with_two({"mov"})});
    return text + one_of({"set" + condition + " " + either(0) + "\n",
                          "cmov" + condition + " " + name(wide) + "," + either(wide) + "\n",
                          "j" + condition + " 2f\n" + any_instruction() + "2:\n",
                          with_two({"adc", "sbb"})});
  }

  sim::Random random_{1, "instructions"};
  /// 0 to 3, for 1 to 8 bytes.
  std::size_t size_ = 0;
};

struct CodeFixture : Scratch {
  /// `others` are further arguments for the compiler. Returns the program's output.
  std::string check_as_native(const std::string& source, const std::string& others = "") const {
    write("program.cpp", "#include <cstdio>\n" + source);
    const std::string native = output_in_folder(R"("$1" -O1 program.cpp $2 -o program; ./program)",
                                                {compiler_path(), others});
    for (const char* flags : {"--call-graph lbr", "--call-graph dwarf,64", "-b"}) {
      const Words traced =
          lines_of(output_in_folder("lbrsim trace --period 5000 $1 -- ./program", {flags}));
      const Words expected = lines_of(native);
      const auto [ours, theirs] = std::ranges::mismatch(traced, expected);
      if (theirs != expected.end()) BOOST_TEST((ours == traced.end() ? "" : *ours) == *theirs);
    }
    return native;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(traced_code, CodeFixture)

BOOST_AUTO_TEST_CASE(random_instructions_compute_what_the_processor_does) {
  constexpr std::size_t function_count = 2000;
  std::string code = ".intel_syntax noprefix\n.globl run, functions\nrun:\n";
  const Words saved{"rbx", "rbp", "r12", "r13", "r14", "r15"};
  const Words used{"rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp",
                   "r8",  "r9",  "r10", "r11", "r12", "r13"};
  const auto for_each = [&](const Words& names, const char* pattern) {
    for (std::size_t position = 0; position < names.size(); ++position) {
      code += fmt::format(fmt::runtime(pattern), names[position], position,
                          names[names.size() - 1 - position]);
    }
  };
  for_each(saved, "push {0}\n");
  code += "push rdi\nmov r15,rsi\nmov r14,3\nmovups xmm0,[r15]\nmovups xmm1,[r15+16]\n";
  for_each(used, "mov {0},[r15+256+8*{1}]\n");
  code += "call [rsp]\n";
  for_each(used, "mov [r15+256+8*{1}],{0}\n");
  code += "pop rdi\n";
  for_each(saved, "pop {2}\n");
  code += "ret\n";
  RandomInstructions instructions;
  std::string table = ".data\nfunctions:\n";
  for (std::size_t number = 0; number < function_count; ++number) {
    code += fmt::format("f{}:\n{}", number, instructions.function());
    table += fmt::format(".quad f{}\n", number);
  }
  write("functions.s", code + table + ".quad 0\n.section .note.GNU-stack,\"\",@progbits\n");
  const std::string output = check_as_native(R"(
    extern "C" void run(void*, unsigned long*);
    extern "C" void* functions[];
    int main() {
      unsigned long state[48], seed = 1;
      const unsigned long edges[] = {0, 1, ~0UL, 0x80, 0xffff, 0x80000000, 0xffffffff, 1UL << 63};
      for (int number = 0; functions[number]; ++number) {
        unsigned long sum = 0;
        for (int round = 0; round < 6; ++round) {
          for (unsigned long& word : state) {
            seed = seed * 6364136223846793005 + 1442695040888963407;
            word = round % 2 ? edges[seed >> 61] : seed ^ seed >> 32;
          }
          run(functions[number], state);
          for (unsigned long word : state) sum = (sum ^ sum >> 29) * 1000003 + word;
        }
        printf("f%d %lx\n", number, sum);
      }
    })",
                                             "functions.s");
  BOOST_TEST(lines_of(output).size() == function_count);
}

BOOST_AUTO_TEST_CASE(a_fault_shows_its_instruction_and_the_registers_and_flags_before_it) {
  const std::string output = check_as_native(R"(
    #include <csignal>
    extern "C" void faults();
    asm(R"x(.intel_syntax noprefix
      .balign 256
      .skip 240
      faults: xor eax,eax; mov ecx,1; cmp ecx,2
        mov rdx,[rax]
        mov ecx,2; cmp ecx,2
        mov [rax],rdx
        mov rdx,[rsp]; mov ecx,3; lea rsi,[rsp+1]
        movaps [rsi],xmm0
        mov ecx,4; cmp ecx,1; jmp 1f
        1: mov rdx,[rax]
        ret
      .att_syntax)x");
    void skip(int, siginfo_t*, void* context) {
      greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
      printf("%lld %lld %llx\n", registers[REG_RIP] - (greg_t)faults, registers[REG_RCX],
             registers[REG_EFL] & 0x41);
      registers[REG_RIP] += 3;
    }
    int main() {
      struct sigaction action{};
      action.sa_sigaction = skip;
      action.sa_flags = SA_SIGINFO;
      sigaction(SIGSEGV, &action, nullptr);
      faults();
    })");
  BOOST_TEST(lines_of(output).size() == 4U);
}

BOOST_AUTO_TEST_CASE(an_instruction_runs_once_when_a_handler_has_mended_its_fault) {
  const std::string output = check_as_native(R"(
    #include <sys/mman.h>
    #include <csignal>
    alignas(4096) char page[4096], handlers_stack[1 << 16];
    const char ones[] = {1, 1, 1, 1, 1};
    void lock() { mprotect(page, sizeof page, PROT_NONE); }
    int main() {
      stack_t stack{.ss_sp = handlers_stack, .ss_size = sizeof handlers_stack};
      sigaltstack(&stack, nullptr);
      struct sigaction action{};
      action.sa_handler = [](int) { mprotect(page, sizeof page, PROT_READ | PROT_WRITE); };
      action.sa_flags = SA_ONSTACK;
      sigaction(SIGSEGV, &action, nullptr);
      char* to = page;
      const char* from = ones;
      long count = 5, moved = 0;
      lock();
      asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
      printf("%ld ", to - page);
      lock();
      asm volatile("mov $3, %%ecx; rep stosb" : "+D"(to) : "a"(0) : "rcx", "memory");
      printf("%ld ", to - page);
      lock();
      asm volatile("xchg %%rsp, %0; push $0; xchg %%rsp, %0" : "+r"(to) : : "memory");
      printf("%ld ", to - page);
      lock();
      asm volatile("mov %%rsp, %0; sub $128, %%rsp; push $0; popq (%1); add $128, %%rsp; sub %%rsp, %0"
                   : "=&r"(moved) : "r"(to) : "memory");
      printf("%ld\n", moved);
    })");
  BOOST_TEST(output.starts_with("5 8 0 0"), output);
}

BOOST_AUTO_TEST_CASE(the_stack_grows_for_whichever_instruction_first_touches_a_page) {
  const std::string output = check_as_native(R"(
    extern "C" void descend();
    asm(R"x(.intel_syntax noprefix
      .macro sink code:vararg
        mov ecx, 1024
        1: sub rsp, 16; \code; dec ecx; jnz 1b
      .endm
      descend: push rbp; mov rbp, rsp; push rbp; mov r8, rsp
        sink bt rax, rcx
        sink bts eax, ecx
        sink btr ax, cx
        sink btc rax, rcx
        sink push rax
        sink pushfq
        sink enter 512, 0
        sink mov [rsp-128], rax
        mov rsp, r8; pop rbp; pop rbp; ret
      .att_syntax)x");
    int main() { descend(), puts("back"); })");
  BOOST_TEST(output.starts_with("back"), output);
}

BOOST_AUTO_TEST_CASE(a_signal_reaches_every_kind_of_loop) {
  const std::string output = check_as_native(R"(
    #include <csetjmp>
    #include <csignal>
    #include <unistd.h>
    extern "C" void by_jump(), by_branch(), by_register(), by_return(), by_call(), by_recursion();
    asm(R"x(.intel_syntax noprefix
      by_jump: jmp 1f; 1: jmp by_jump
      by_branch: test rsp,rsp; jnz by_branch
      by_register: lea rax,[rip+by_register]; jmp rax
      by_return: lea rax,[rip+by_return]; push rax; ret
      by_call: push rax; 1: pop rax; call 1b
      by_recursion: .rept 60; call 1f; call 1f; ret; 1:; .endr; ret
      .att_syntax)x");
    sigjmp_buf way_out;
    int main() {
      signal(SIGALRM, [](int) { siglongjmp(way_out, 1); });
      void (*loops[])() = {by_jump, by_branch, by_register, by_return, by_call, by_recursion};
      for (auto loop : loops) {
        if (sigsetjmp(way_out, 1) == 0) ualarm(20000, 0), loop();
        puts("left");
      }
    })");
  BOOST_TEST(lines_of(output).size() == 6U);
}

BOOST_AUTO_TEST_CASE(direct_and_indirect_branches_reach_the_code_that_is_mapped_now) {
  const std::string output = check_as_native(R"(
    #include <sys/mman.h>
    #include <unistd.h>
    extern "C" int by_jump(), by_branch(), by_call(), replaced();
    asm(R"x(.intel_syntax noprefix
      by_jump: jmp replaced
      by_branch: test rsp,rsp; jnz replaced; ud2
      by_call: call replaced; ret
      .balign 4096
      replaced: .skip 4096
      .att_syntax)x");
    int main() {
      for (unsigned char version = 1; version < 5; ++version) {
        const unsigned char returns_version[] = {0xb8, version, 0, 0, 0, 0xc3};
        const int file = fileno(tmpfile());
        if (write(file, returns_version, 6) != 6) return 1;
        mmap((void*)replaced, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0);
        int (*volatile ways[])() = {by_branch, by_jump, by_call, replaced};
        for (int turn = 0; turn < 8; ++turn) printf("%d", ways[turn % 4]());
        puts("");
      }
    })");
  BOOST_TEST(output == "11111111\n22222222\n33333333\n44444444\n");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
