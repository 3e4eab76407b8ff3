#include <map>
#include <regex>
#include <string>
#include <vector>
int main(int argc, char** argv) {
  std::map<std::string, std::vector<int>> values;
  for (int i = 0; i < argc; ++i) values[argv[i]].push_back(i);
  return std::regex_match(values.begin()->first, std::regex("[a-z]+"));
}
