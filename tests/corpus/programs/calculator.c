// A recursive-descent calculator that leaves a division by zero with longjmp.

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#define OWN_FRAME __attribute__((noinline))

static jmp_buf on_error;
static char text[1 << 14];
static char* place;
static unsigned seed = 1;

// NOLINTBEGIN(misc-no-recursion)
OWN_FRAME static void write_expression(int levels) {
  if (levels == 0) {
    place += snprintf(place, 8, "%d", rand_r(&seed) % 40);
    return;
  }
  const int is_left_deep = rand_r(&seed) % 2;
  *place++ = '(';
  write_expression(is_left_deep ? levels - 1 : 0);
  *place++ = "++*/"[rand_r(&seed) % 4];
  write_expression(is_left_deep ? 0 : levels - 1);
  *place++ = ')';
}

static unsigned long sum(void);

OWN_FRAME static unsigned long factor(void) {
  if (*place != '(') return strtoul(place, &place, 10);
  ++place;
  const unsigned long value = sum();
  ++place;
  return value;
}

OWN_FRAME static unsigned long product(void) {
  unsigned long value = factor();
  while (*place == '*' || *place == '/') {
    const int divides = *place++ == '/';
    const unsigned long operand = factor();
    if (divides && operand == 0) longjmp(on_error, 1);
    value = divides ? value / operand + 1 : value * operand;
  }
  return value;
}

OWN_FRAME static unsigned long sum(void) {
  unsigned long value = product();
  while (*place == '+') {
    ++place;
    value += product();
  }
  return value;
}
// NOLINTEND(misc-no-recursion)

OWN_FRAME static unsigned long evaluate(void) {
  place = text;
  if (setjmp(on_error) != 0) return 0;
  return sum();
}

int main(void) {
  unsigned long total = 0;
  for (int line = 0; line < 10000; ++line) {
    place = text;
    write_expression(line % 25);
    *place = 0;
    total += evaluate();
  }
  printf("%lu\n", total);
}
