#include "cli/common/picture_file.hpp"

#include <array>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files/folder.hpp"
#include "base/files/input_file.hpp"
#include "base/files/links.hpp"
#include "base/files/output_file.hpp"

namespace lbrsim::cli {

void prepare_picture_file(const std::string& path) {
  if (path.empty()) return;
  if (path == "-")
    throw InputError("standard output has the results, so name a file for the picture");
  if (open_file_named(path)) return;
  const std::filesystem::path file(path);
  std::error_code ignored;
  if (!file.has_filename() || is_directory(file, ignored))
    throw InputError::in_file(path, "is a folder; name a file");
  if (is_regular_file(file, ignored)) {
    std::array<std::byte, 1> first{};
    const bool is_markup = InputFile(path).read(first) == 0 || first[0] == std::byte{'<'};
    if (!is_markup && file.extension() != ".html" && file.extension() != ".svg") {
      throw InputError::in_file(path,
                                "exists and is not a page or a picture, so it is not replaced");
    }
  } else if (exists(file, ignored)) {
    // A reader would take the closing of a pipe for its end.
    return;
  }
  if (file.has_parent_path()) make_folders(file.parent_path());
  const OutputFile trial(path);
}

void declare_picture_file(Arguments& arguments, const std::string& name, std::string& path,
                          const std::string& help) {
  arguments.option(name, "FILE", help,
                   [&path](const std::string& given) { prepare_picture_file(path = given); });
}

}  // namespace lbrsim::cli
