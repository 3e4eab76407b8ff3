// What language runtimes do to their stacks, in small. Each trick has its samples fall in `rest`,
// by a path that the tests know.

#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define FUNCTION(name, code)                                                                       \
  __asm__(".text; .globl " #name "; .type " #name ", @function; " #name ": " code "; .size " #name \
          ", .-" #name)

typedef void Action(void);
enum { stack_words = 1 << 13 };

static void rest(void) {
  for (volatile int count = 0; count < 20000;) count = count + 1;
}

static void nothing(void) {}

static void** new_stack_top(void) {
  void** words = (void**)calloc(stack_words, sizeof(void*));
  return words + stack_words;
}

// A call on another stack, as Go makes on its system stack.

void on_stack(Action* action, void* top);
FUNCTION(on_stack, "push %rbp; mov %rsp, %rbp; mov %rsi, %rsp; call *%rdi; leave; ret");

static void visit(void* top) {
  on_stack(nothing, top);
  rest();
  on_stack(rest, top);
}

static void lower_stack(void) { visit((void*)new_stack_top()); }

static void higher_stack(void) {
  void* words[stack_words];
  visit((void*)(words + stack_words));
}

// Return addresses that leave their place, as in an interpreter's entry or an argument adaptor.

void pop_and_push(Action* action);
FUNCTION(pop_and_push, "pop %rax; jmp 1f; 1: push %rax; push %rbp; call *%rdi; pop %rbp; ret");

void push_lower(Action* action);
FUNCTION(push_lower,
         "pop %rax; push $0; push $0; jmp 1f; 1: push %rax; push %rbp; call *%rdi; pop %rbp;"
         "pop %rax; add $16, %rsp; jmp *%rax");

/// During its first call, a second copy lies among its locals.
void copy_lower(Action* action);
FUNCTION(copy_lower,
         "push $0; push 8(%rsp); movq $0, 16(%rsp); push %rdi; push 8(%rsp); push %rbp; call *%rdi;"
         "add $16, %rsp; call *(%rsp); pop %rax; ret $16");

void keep_in_register(Action* action);
FUNCTION(keep_in_register,
         "mov %rbx, %rax; pop %rbx; push %rax; push %rax; call *%rdi; pop %rax; pop %rax;"
         "push %rbx; mov %rax, %rbx; ret");

/// As deoptimisation does: the frame is thrown away, and made anew.
void rebuild_frame(Action* action);
FUNCTION(rebuild_frame,
         "mov (%rsp), %rax; add $8, %rsp; jmp 1f; 1: push %rax; push %rbp; call *%rdi;"
         "pop %rbp; ret");

void* kept_address;

/// The same, with a call of the runtime while the frame is away.
void rebuild_later(Action* action);
FUNCTION(rebuild_later,
         "pop kept_address(%rip); call 1f; push kept_address(%rip); push %rbp; call *%rdi;"
         "pop %rbp; ret; 1: ret");

static void popped(void) {
  for (int turn = 0; turn < 2; ++turn) {
    pop_and_push(rest);
    push_lower(rest);
    copy_lower(rest);
    keep_in_register(rest);
    rebuild_frame(rest);
    rebuild_later(rest);
    rest();
  }
}

/// As the JVM's interpreter does: it enters a method by a jump, and pushes where to come back to.
void interpret(Action* method);
FUNCTION(interpret,
         "pop %rax; push $0; push %rax; lea 1f(%rip), %rax; push %rax; jmp *%rdi;"
         "1: pop %rax; lea 8(%rsp), %rsp; jmp *%rax");

static void method(void) { rest(); }

static void interpreted(void) {
  interpret(method);
  rest();
}

/// As V8 goes on in a frame that deoptimisation has made: a return leads to code that pushes the
/// address after the interpreter's own call, and jumps.
void dispatch(Action* handler);
FUNCTION(dispatch, "push %rbp; call *%rdi; .Ldispatched: pop %rbp; ret");
void reenter(Action* handler);
FUNCTION(reenter,
         "lea 1f(%rip), %rax; push %rax; ret;"
         "1: push %rbp; lea .Ldispatched(%rip), %rax; push %rax; jmp *%rdi");

static void deoptimised(void) {
  dispatch(nothing);
  reenter(rest);
}

// Return addresses that nothing can vouch for.

void keep_in_memory(Action* action);
FUNCTION(keep_in_memory, "pop kept_address(%rip); call *%rdi; push kept_address(%rip); ret");

void scramble(Action* action);
FUNCTION(scramble, "notq (%rsp); push %rbp; call *%rdi; pop %rbp; notq (%rsp); ret");

static void taken_off(void) {
  keep_in_memory(rest);
  rest();
}

static void overwritten(void) {
  scramble(rest);
  rest();
}

// Fibers, which start at an address that no call pushed.

/// Saves the stack pointer in `from`, and goes on at `to`.
void switch_to(void*** from, void** to);
FUNCTION(switch_to,
         "push %rbp; push %rbx; mov %rsp, (%rdi); mov %rsi, %rsp; pop %rbx; pop %rbp; ret");

static void** host;
static void** fiber;

static void start_fiber(Action* body, void** top) {
  top[-1] = NULL;
  memcpy((void*)&top[-2], (const void*)&body, sizeof(body));
  top[-3] = NULL;
  switch_to(&host, top - 4);
}

static void down(int levels) {  // NOLINT(misc-no-recursion)
  if (levels > 1) {
    down(levels - 1);
    return;
  }
  switch_to(&fiber, host);
  rest();
  switch_to(&fiber, host);
}

static void deep_body(void) { down(60); }
static void shallow_body(void) { down(2); }

/// As Go grows a stack: it copies the frames, and adjusts the pointers into them.
static void move_fiber(void** old_top, void** new_top) {
  const size_t count = (size_t)(old_top - fiber);
  void** moved = new_top - count;
  for (size_t word = 0; word < count; ++word) {
    const uintptr_t offset = (uintptr_t)fiber[word] - (uintptr_t)fiber;
    moved[word] = offset < count * sizeof(void*) ? (char*)moved + offset : fiber[word];
  }
  memset((void*)fiber, 0, count * sizeof(void*));
  fiber = moved;
}

static void moved_stack(void) {
  void** top = new_stack_top();
  start_fiber(deep_body, top);
  move_fiber(top, new_stack_top());
  switch_to(&host, fiber);
  rest();
}

/// As greenlet shares a stack: another fiber runs in the same place, and the first is put back.
static void shared_stack(void) {
  static void* saved[stack_words];
  void** top = new_stack_top();
  start_fiber(deep_body, top);
  void** first = fiber;
  memcpy((void*)saved, (void*)(top - stack_words), sizeof(saved));
  start_fiber(shallow_body, top);
  memcpy((void*)(top - stack_words), (void*)saved, sizeof(saved));
  switch_to(&host, first);
  rest();
}

/// As Go reuses the memory of a stack that has moved, without clearing it.
static void reused_stack(void) {
  for (int words = 100; words < 108; words += 2) {
    void** top = new_stack_top();
    start_fiber(deep_body, top);
    start_fiber(shallow_body, top - words);
    switch_to(&host, fiber);
  }
}

static void* resumer(void* unused) {
  switch_to(&host, fiber);
  rest();
  return unused;
}

static void other_thread(void) {
  start_fiber(shallow_body, new_stack_top());
  pthread_t thread;
  pthread_create(&thread, NULL, resumer, NULL);
  pthread_join(thread, NULL);
}

// A coroutine that has finished, and a jump to where its stack was.

static void* landing[5];

static void run_on_local_array(void) {
  char memory[1 << 14];
  ucontext_t caller;
  ucontext_t coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = memory, .ss_size = sizeof(memory)};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, nothing, 0);
  swapcontext(&caller, &coroutine);
}

static void jump_back(void) { __builtin_longjmp(landing, 1); }

/// Lands a little deeper each time, and so at every place that the coroutine had.
static void land_at(int levels) {  // NOLINT(misc-no-recursion)
  if (__builtin_setjmp(landing) == 0) jump_back();
  if (levels > 1) {
    land_at(levels - 1);
  } else {
    rest();
  }
}

static void finished_coroutine(void) {
  run_on_local_array();
  land_at(60);
}

// A call that a signal handler adds to the interrupted code, as Go preempts a goroutine.

void preempt(void);
void (*preempting)(void) = rest;
FUNCTION(preempt, "push %rbp; mov %rsp, %rbp; and $-16, %rsp; call *preempting(%rip); leave; ret");

static void inject_call(int signal, siginfo_t* information, void* context) {
  (void)signal;
  (void)information;
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  registers[REG_RSP] -= (greg_t)sizeof(greg_t);
  *(greg_t*)registers[REG_RSP] = registers[REG_RIP];  // NOLINT(performance-no-int-to-ptr)
  registers[REG_RIP] = (greg_t)preempt;
  registers[REG_RBX] = (greg_t)&preempting;
}

/// Calls itself, and faults just where that call has returned: until the handler mends it, the
/// pointer to `rest` is null.
void recurse_and_fault(long levels);
FUNCTION(recurse_and_fault,
         "push %rbx; dec %rdi; jz 1f; xor %ebx, %ebx; call recurse_and_fault; call *(%rbx); 1: pop "
         "%rbx; ret");

static void preempted(void) {
  const struct sigaction action = {.sa_sigaction = inject_call, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, NULL);
  recurse_and_fault(3);
}

// A goroutine's start: a return address that no call has pushed, and the end of the chain.

void go(Action* action, void* top);
FUNCTION(runtime.goexit, "nop; ud2");
FUNCTION(go,
         "mov %rsi, %rsp; lea runtime.goexit+1(%rip), %rax; push %rax; xor %ebp, %ebp; jmp *%rdi");

static void last_goroutine(void) {
  for (int round = 0; round < 50; ++round) rest();
  _Exit(0);
}

static void goroutine(void) { go(last_goroutine, (void*)new_stack_top()); }

int main(int count, char** arguments) {
#define TRICK(name) \
  if (count == 2 && strcmp(arguments[1], #name) == 0) name()
  TRICK(lower_stack);
  TRICK(higher_stack);
  TRICK(popped);
  TRICK(interpreted);
  TRICK(deoptimised);
  TRICK(taken_off);
  TRICK(overwritten);
  TRICK(moved_stack);
  TRICK(shared_stack);
  TRICK(reused_stack);
  TRICK(other_thread);
  TRICK(finished_coroutine);
  TRICK(preempted);
  TRICK(goroutine);
}
