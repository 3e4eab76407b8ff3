#pragma once

#include <array>
#include <string>
#include <string_view>

namespace lbrsim::corpus {

/// One of the programs that trace.sh traces.
struct Program {
  std::string_view name;
  /// The parameters for rings are chosen on these alone.
  bool is_fitted = false;
  /// Its runtime generates code or moves stacks. It has rows of its own, outside the means.
  bool is_managed = false;
};

inline constexpr auto programs = std::to_array<Program>({
    {"cc1plus", true},
    {"python3", true},
    {"cc1", true},
    {"bash", true},
    {"gdb", true},
    {"job_pool", true},
    {"calculator", true},
    {"rg", true},
    {"jq", true},
    {"sqlite3", true},
    {"cmake", true},
    {"clang", true},
    {"perl", true},
    {"rustc", true},
    {"make", true},
    {"python_pool", true},
    {"retry_loop", true},
    {"tclsh", true},
    {"clang_format", true},
    {"ruby"},
    {"php"},
    {"gawk"},
    {"m4"},
    {"xsltproc"},
    {"lld"},
    {"doxygen"},
    {"dot"},
    {"ocamlopt"},
    {"vim"},
    {"z3"},
    {"gs"},
    {"swipl"},
    {"emacs"},
    {"R"},
    {"f951"},
    {"zsh"},
    {"clang_tidy"},
    {"protoc"},
    {"cppcheck"},
    {"bat"},
    {"sassc"},
    {"node", true, true},
    {"gofmt", true, true},
    {"jdeps", true, true},
});

/// Only record.sh runs these.
inline constexpr auto recorded_programs = std::to_array<Program>(
    {{"apt"},     {"as"},          {"bison"},   {"ctags"},      {"cvc5"},      {"git"},
     {"gnuplot"}, {"gold"},        {"groff"},   {"llc"},        {"gfortran"},  {"lua"},
     {"nasm"},    {"objdump"},     {"openssl"}, {"opt"},        {"pdftotext"}, {"xmllint"},
     {"yosys"},   {"tcc"},         {"glslang"}, {"wasm_opt"},   {"swig"},      {"duktape"},
     {"bc"},      {"berkeley_db"}, {"sparse"},  {"uncrustify"}, {"tidy"},      {"cmark"},
     {"mutool"},  {"imagemagick"}, {"rsvg"},    {"cbindgen"},   {"sd"}});

inline constexpr auto framed_programs = std::to_array<Program>({
    {"lua_fp"},
    {"enough_fp"},
    {"calculator_fp"},
    {"retry_loop_fp"},
    {"job_pool_fp"},
    {"lua_mixed"},
});

inline constexpr unsigned seed_count = 3;
inline constexpr std::size_t few_samples = 300;

inline std::string folder_of(const std::string& work, const Program& program, unsigned seed) {
  return work + "/" + std::string(program.name) + "." + std::to_string(seed);
}

/// Replaces what stands between the markers in that Markdown file.
void write_tables(const std::string& work, const std::string& page);
/// The same for what record.sh has recorded.
void write_copies_table(const std::string& work, const std::string& page);
/// Print better values for the parameters, and what each is worth: for rings, and for copies.
void fit(const std::string& work);
void fit_copies(const std::string& work);

}  // namespace lbrsim::corpus
