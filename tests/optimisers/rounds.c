// A program to optimise, whose calls can be counted by hand. Of every 100 rounds, 90 go through
// `usual`, 9 through `unusual` and one through `seldom`, and 25 call `stretch` too.
// usage: rounds COUNT

#include <stdio.h>
#include <stdlib.h>

#define OWN_FRAME __attribute__((noinline))

static volatile unsigned long noise = 1;

OWN_FRAME unsigned long stir(unsigned long value) { return value * 6364136223846793005UL + noise; }

// Which way it goes depends on its caller alone, which only a context-sensitive profile can tell.
OWN_FRAME unsigned long shared(unsigned long value, int divides) {
  if (divides) return stir(value) % 1000003 + value;
  return stir(value ^ noise) >> 1U;
}

OWN_FRAME unsigned long usual(unsigned long value) { return shared(value, 1) + 3; }
OWN_FRAME unsigned long unusual(unsigned long value) { return shared(value, 0) + 5; }

OWN_FRAME unsigned long seldom(unsigned long value) {
  for (unsigned long pass = 0; pass < 6 * noise; ++pass) value += stir(value);
  return value;
}

#define SCRAMBLE(value) ((value) = ((value) ^ ((value) >> 7U)) * 5 + noise)
#define FOUR_TIMES(statement) statement, statement, statement, statement

// Many instructions for each branch, so a period of instructions samples it too often.
OWN_FRAME unsigned long stretch(unsigned long value) {
  FOUR_TIMES((FOUR_TIMES((FOUR_TIMES(SCRAMBLE(value))))));
  return value;
}

int main(int count, char** arguments) {
  const unsigned long rounds = count > 1 ? strtoul(arguments[1], NULL, 10) : 0;
  unsigned long value = 0;
  for (unsigned long round = 0; round < rounds; ++round) {
    const unsigned long kind = round * 37 % 100;
    // The hint is wrong, so that there is a layout to mend.
    if (__builtin_expect(kind < 90, 0)) {
      value = usual(value);
    } else {
      value = kind < 99 ? unusual(value) : seldom(value);
    }
    if (round % 4 == 0) value = stretch(value);
  }
  printf("%lu\n", value);
  return 0;
}
