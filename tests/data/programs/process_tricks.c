// What a program asks of the kernel, where an emulator could give it another answer. Each trick
// prints what it learns, which the tests compare with a native run.

#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

static void rest(void) {
  for (volatile int count = 0; count < 20000;) count = count + 1;
}

static void nothing(void) {}

static void print_file(const char* path) {
  FILE* file = fopen(path, "re");
  for (int byte = getc(file); byte != EOF; byte = getc(file)) putchar(byte == 0 ? '|' : byte);
  fclose(file);
}

static void itself(char** words) {
  for (char** word = words; *word != NULL; ++word) printf("argument [%s]\n", *word);
  for (char** word = environ; *word != NULL; ++word) printf("variable [%s]\n", *word);
  print_file("/proc/self/cmdline");
  print_file("/proc/self/environ");
  print_file("/proc/self/comm");
  struct rlimit limit;
  getrlimit(RLIMIT_STACK, &limit);
  printf("stack %lu\n", limit.rlim_cur);
  getrlimit(RLIMIT_NOFILE, &limit);
  printf("descriptors %lu, pages of %lu\n", limit.rlim_cur, getauxval(AT_PAGESZ));
  for (int descriptor = 0; descriptor < 100; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) >= 0) printf("open %d\n", descriptor);
  }
}

/// Starts itself again through /proc, under another name and with another environment.
static void again(void) {
  char* arguments[] = {"-other name", "itself", "", NULL};
  char* environment[] = {"LD_PRELOAD=", "VALGRIND_OPTS=--help", "TMPDIR=/absent", NULL};
  execve("/proc/self/exe", arguments, environment);
}

/// The same from a child, once the folder has a file "go".
static void again_later(void) {
  if (fork() != 0) return;
  while (access("go", F_OK) != 0) usleep(10000);
  again();
}

/// Starts a copy of itself that is only in memory.
static void nameless(void) {
  const int copy = memfd_create("copy", MFD_CLOEXEC);
  const int original = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  while (sendfile(copy, original, NULL, 1U << 20U) > 0) {
  }
  char* arguments[] = {"copy", "itself", NULL};
  fexecve(copy, arguments, environ);
}

static void start(char** paths) {
  for (; *paths != NULL; ++paths) {
    char* arguments[] = {*paths, NULL};
    pid_t child = 0;
    printf("posix_spawn: %s\n",
           strerror(posix_spawn(&child, *paths, NULL, NULL, arguments, environ)));
    volatile int error = 0;
    // NOLINTBEGIN(*-vfork, bugprone-unsafe-functions): the shared memory is what is tested
    if (vfork() == 0) {
      execv(*paths, arguments);
      error = errno;
      _exit(1);
    }
    // NOLINTEND(*-vfork, bugprone-unsafe-functions)
    printf("vfork: %s\n", strerror(error));
    if (error == 0) continue;
    execv(*paths, arguments);
    printf("exec: %s\n", strerror(errno));
  }
  static char too_long[200000];
  memset(too_long, 'x', sizeof(too_long) - 1);
  execl("/bin/true", too_long, NULL);
  printf("too long: %s\n", strerror(errno));
}

static pthread_barrier_t renamed;

static void* wait_for_name(void* unused) {
  pthread_barrier_wait(&renamed);
  rest();
  return unused;
}

static void names(char** list) {
  for (; *list != NULL; ++list) {
    prctl(PR_SET_NAME, *list);
    rest();
  }
  pthread_t thread;
  pthread_barrier_init(&renamed, NULL, 2);
  pthread_create(&thread, NULL, wait_for_name, NULL);
  pthread_setname_np(thread, "by another");
  pthread_barrier_wait(&renamed);
  pthread_join(thread, NULL);
}

enum { page_bytes = 4096 };

typedef void Caller(void (*)(void));

/// Generates a function that calls its argument, in a mapping of its own.
static Caller* new_caller(void** page) {
  // push %rax; call *%rdi; pop %rax; ret
  static const char code[] = "\x50\xff\xd7\x58\xc3";
  *page = mmap(NULL, 2UL * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(*page, code, sizeof(code));
  mprotect(*page, page_bytes, PROT_READ | PROT_EXEC);
  Caller* caller = NULL;
  memcpy((void*)&caller, (const void*)page, sizeof(caller));
  return caller;
}

static void mappings(long count) {
  void* page = NULL;
  for (long number = 1; number <= count; ++number)
    new_caller (&page)(number == count ? rest : nothing);
}

static void* landing[5];

static void jump_back(void) { __builtin_longjmp(landing, 1); }

/// Leaves a call in the ring whose code is gone, as after dlclose.
static void unmapped(void) {
  static void* page;
  if (__builtin_setjmp(landing) == 0) new_caller (&page)(jump_back);
  munmap(page, page_bytes);
  rest();
}

static void calls(long count) {
  for (; count > 0; --count) {
    char text[32];
    snprintf(text, sizeof(text), "%ld", count);
    nothing();
  }
}

static void deep(long levels) {  // NOLINT(misc-no-recursion)
  if (levels > 1) {
    deep(levels - 1);
  } else {
    rest();
  }
}

static pthread_barrier_t all_started;

static void* wait_for_all(void* unused) {
  pthread_barrier_wait(&all_started);
  rest();
  return unused;
}

static void threads(long count, long at_once) {
  pthread_t* ids = calloc((size_t)at_once, sizeof(pthread_t));
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 1U << 16U);
  pthread_barrier_init(&all_started, NULL, (unsigned)at_once);
  for (; count > 0; count -= at_once) {
    for (long number = 0; number < at_once; ++number) {
      if (pthread_create(&ids[number], &small_stack, wait_for_all, NULL) != 0) abort();
    }
    for (long number = 0; number < at_once; ++number) pthread_join(ids[number], NULL);
  }
  free(ids);
}

static void avx512(void) {
  rest();
  __asm__ volatile("vpxord %zmm0, %zmm0, %zmm0");
}

int main(int count, char** words) {
  const char* trick = count > 1 ? words[1] : "";
  if (strcmp(trick, "itself") == 0) itself(words);
  if (strcmp(trick, "again") == 0) again();
  if (strcmp(trick, "again_later") == 0) again_later();
  if (strcmp(trick, "nameless") == 0) nameless();
  if (strcmp(trick, "start") == 0) start(words + 2);
  if (strcmp(trick, "names") == 0) names(words + 2);
  const long number = count > 2 ? strtol(words[2], NULL, 10) : 0;
  if (strcmp(trick, "mappings") == 0) mappings(number);
  if (strcmp(trick, "unmapped") == 0) unmapped();
  if (strcmp(trick, "calls") == 0) calls(number);
  if (strcmp(trick, "deep") == 0) deep(number);
  if (strcmp(trick, "threads_in_turn") == 0) threads(number, 1);
  if (strcmp(trick, "threads_at_once") == 0) threads(number, number);
  if (strcmp(trick, "avx512") == 0) avx512();
}
