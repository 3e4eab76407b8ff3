#pragma once

#include <array>
#include <string>
#include <string_view>

namespace lbrsim::corpus {

/// One of the programs that trace.sh traces.
struct Program {
  std::string_view name;
  /// The parameters are fitted on these alone.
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
    {"sqlite3"},
    {"cmake"},
    {"clang"},
    {"perl"},
    {"rustc"},
    {"make"},
    {"python_pool"},
    {"retry_loop"},
    {"tclsh"},
    {"clang_format"},
    {"node", false, true},
    {"gofmt", false, true},
    {"jdeps", false, true},
});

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
/// Prints better values for the parameters, and what each is worth.
void fit(const std::string& work);

}  // namespace lbrsim::corpus
