// A tiny server loop: most of its time is shallow, and now and then a deep call throws.

namespace {

volatile int sink = 0;

[[gnu::noinline]] void work(int amount) {
  for (int step = 0; step < amount; ++step) sink = sink + step;
}

[[gnu::noinline]] void check(int levels, bool is_bad) {  // NOLINT(misc-no-recursion)
  work(30);
  if (levels == 0 && is_bad) throw levels;
  if (levels > 0) check(levels - 1, is_bad);
  sink = 0;
}

[[gnu::noinline]] void store() {
  work(1500);
  sink = 0;
}

[[gnu::noinline]] void serve(int request) {
  check(request * 11 % 47, request % 30 == 7);
  store();
  sink = 0;
}

}  // namespace

int main() {
  for (int request = 0; request < 10'000; ++request) {
    try {
      serve(request);
    } catch (int) {
      sink = 1;
    }
  }
}
