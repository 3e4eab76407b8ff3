// A pool of threads that serves three kinds of job, some of which end in an exception.

#include <atomic>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

struct Value {
  std::string text;
  std::vector<std::unique_ptr<Value>> items;
};

// NOLINTBEGIN(misc-no-recursion)
[[gnu::noinline]] std::unique_ptr<Value> read_value(std::istream& input);

[[gnu::noinline]] void read_items(std::istream& input, Value& list) {
  while (input.peek() != ']') list.items.push_back(read_value(input));
  input.get();
}

std::unique_ptr<Value> read_value(std::istream& input) {
  auto value = std::make_unique<Value>();
  if (input.get() == '[') {
    read_items(input, *value);
  } else if (!std::getline(input, value->text, ',') || value->text.empty()) {
    throw std::runtime_error("a word is empty");
  }
  return value;
}
// NOLINTEND(misc-no-recursion)

std::size_t parse_request(std::size_t number) {
  std::string text = number % 9 == 0 ? "w," : "word,";
  for (std::size_t level = 0; level < number % 28; ++level) text.insert(0, "[key,").append("]");
  std::istringstream input(text);
  return read_value(input)->items.size();
}

std::size_t route_request(std::size_t number) {
  static const std::regex route("/(users|orders)/[0-9]+(/[a-z]+)*");
  return std::regex_match("/orders/" + std::to_string(number) + "/items/open", route) ? 1 : 0;
}

std::size_t count_words(std::size_t number) {
  std::map<std::string, int> counts;
  for (std::size_t word = 0; word < 40; ++word) ++counts[std::to_string(word * number % 31)];
  return counts.size();
}

}  // namespace

int main() {
  const std::vector<std::function<std::size_t(std::size_t)>> jobs{parse_request, route_request,
                                                                  count_words};
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> total = 0;
  const auto serve = [&] {
    for (std::size_t number = 0; (number = next++) < 12'000;) {
      try {
        total += jobs[number % jobs.size()](number / jobs.size());
      } catch (const std::runtime_error&) {
        ++total;
      }
    }
  };
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) thread = std::thread(serve);
  for (std::thread& thread : threads) thread.join();
  std::printf("%zu\n", total.load());
}
