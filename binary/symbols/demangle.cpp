#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

#include "base/text/hexadecimal.hpp"
#include "binary/symbols/symbol_table.hpp"

// libiberty's header would otherwise declare its own basename, which clashes with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace lbrsim::binary {
namespace {

std::optional<std::string> plain_cpp_or_rust_name(const std::string& name) {
  // Rust's older mangling is valid C++ too, so Rust is tried first.
  std::unique_ptr<char, decltype(&std::free)> plain(rust_demangle(name.c_str(), DMGL_NO_OPTS),
                                                    &std::free);
  if (!plain) plain.reset(cplus_demangle_v3(name.c_str(), DMGL_NO_OPTS));
  return plain ? std::optional<std::string>(plain.get()) : std::nullopt;
}

/// "Stdlib__List__$40_12" is "Stdlib.List.@_12". Without a module's capital, it is the runtime's C.
std::optional<std::string> plain_ocaml_name(std::string_view rest) {
  if (rest.empty() || rest[0] < 'A' || rest[0] > 'Z') return std::nullopt;
  std::string plain;
  while (!rest.empty()) {
    const auto escaped =
        rest[0] == '$' && rest.size() >= 3 ? parse_hexadecimal(rest.substr(1, 2)) : std::nullopt;
    if (escaped) {
      plain += static_cast<char>(*escaped);
      rest.remove_prefix(3);
    } else if (rest.starts_with("__")) {
      plain += '.';
      rest.remove_prefix(2);
    } else {
      plain += rest[0];
      rest.remove_prefix(1);
    }
  }
  return plain;
}

/// Takes one of the JVM's type descriptors off `rest`.
std::optional<std::string> take_java_type(std::string_view& rest) {
  const std::size_t dimensions = rest.find_first_not_of('[');
  if (dimensions == std::string_view::npos) return std::nullopt;
  rest.remove_prefix(dimensions);
  std::string type;
  std::size_t last = 0;
  switch (rest[0]) {
    case 'B': type = "byte"; break;
    case 'C': type = "char"; break;
    case 'D': type = "double"; break;
    case 'F': type = "float"; break;
    case 'I': type = "int"; break;
    case 'J': type = "long"; break;
    case 'S': type = "short"; break;
    case 'Z': type = "boolean"; break;
    case 'L':
      last = rest.find(';');
      if (last == std::string_view::npos) return std::nullopt;
      type = rest.substr(1, last - 1);
      std::ranges::replace(type, '/', '.');
      break;
    default: return std::nullopt;
  }
  rest.remove_prefix(last + 1);
  for (std::size_t count = 0; count < dimensions; ++count) type += "[]";
  return type;
}

/// "Ljava/lang/String;indexOf(I)I", as in the files that `perf inject --jit` makes.
std::optional<std::string> plain_java_name(std::string_view rest) {
  const auto owner = take_java_type(rest);
  const std::size_t open = rest.find('(');
  const std::string_view method = rest.substr(0, open);
  // Agents that write JIT maps put "::" here, and perf shows their names as they are.
  if (!owner || open == std::string_view::npos || method.empty() || method[0] == ':')
    return std::nullopt;
  std::vector<std::string> parameters;
  for (rest.remove_prefix(open + 1); !rest.starts_with(')');) {
    auto type = take_java_type(rest);
    if (!type) return std::nullopt;
    parameters.push_back(std::move(*type));
  }
  return fmt::format("{}{}{}({})", *owner, method[0] == '<' ? "" : ".", method,
                     fmt::join(parameters, ", "));
}

std::optional<std::string> plain_name(std::string_view name) {
  constexpr std::string_view ocaml_prefix = "caml";
  if (name.starts_with("_Z") || name.starts_with("_R") || name.starts_with("_GLOBAL_"))
    return plain_cpp_or_rust_name(std::string(name));
  if (name.starts_with(ocaml_prefix)) return plain_ocaml_name(name.substr(ocaml_prefix.size()));
  return name.starts_with('L') ? plain_java_name(name) : std::nullopt;
}

}  // namespace

std::string demangle(const std::string& linker_name) {
  // A suffix such as @plt or @@GLIBCXX_3.4 is no part of the mangled name.
  const std::size_t suffix = std::min(linker_name.find('@'), linker_name.size());
  const auto plain = plain_name(std::string_view(linker_name).substr(0, suffix));
  return plain ? *plain + linker_name.substr(suffix) : linker_name;
}

}  // namespace lbrsim::binary
