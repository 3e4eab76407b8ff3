#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <ranges>

#include "base/text/text.hpp"
#include "replay/export/exports.hpp"

namespace lbrsim::replay {
namespace {

using protozero::pbf_writer;

// The field numbers of profile.proto.
namespace field {
enum Profile : std::uint8_t { sample_type = 1, sample, mapping, location, function, string_table };
enum ValueType : std::uint8_t { type = 1, unit };
enum Sample : std::uint8_t { location_ids = 1, values, label };
enum Label : std::uint8_t { key = 1, text };
enum Mapping : std::uint8_t {
  mapping_file = 5,
  build_id,
  has_functions,
  has_file_names,
  has_lines
};
enum Location : std::uint8_t { mapping_id = 2, address, line };
enum Line : std::uint8_t { function_id = 1, line_number };
enum Function : std::uint8_t { name = 2, source_file = 4 };
constexpr std::uint8_t id = 1;
}  // namespace field

class GzipStream {
 public:
  explicit GzipStream(OutputFile& output) : output_(&output) {
    constexpr int window_bits_with_gzip_header = 15 + 16;
    if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, window_bits_with_gzip_header, 8,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;
  ~GzipStream() { deflateEnd(&stream_); }

  void write(std::string_view data, int flush = Z_NO_FLUSH) {
    stream_.next_in = reinterpret_cast<const Bytef*>(data.data());
    stream_.avail_in = static_cast<uInt>(data.size());
    do {
      stream_.next_out = block_.data();
      stream_.avail_out = static_cast<uInt>(block_.size());
      deflate(&stream_, flush);
      output_->write(std::as_bytes(std::span(block_)).first(block_.size() - stream_.avail_out));
    } while (stream_.avail_out == 0);
  }

 private:
  OutputFile* output_;
  z_stream stream_{};
  std::array<Bytef, 1U << 14U> block_{};
};

/// A protobuf message is its fields in any order, so each is compressed as soon as it is made.
class PprofWriter {
 public:
  explicit PprofWriter(OutputFile& output) : gzip_(output) { string_id(""); }

  void write(const CallTree& tree) {
    for (const std::string& name : {std::string("samples"), tree.event_name()}) {
      add(field::sample_type, [&](pbf_writer& type) {
        type.add_int64(field::type, string_id(name));
        type.add_int64(field::unit, string_id("count"));
      });
    }
    const std::vector<Label>& labels = tree.labels();
    merged_ = tree.merged_labels();
    for (const Label& label : labels) {
      if (!label.file.empty()) files_.try_emplace({label.name, label.module}, label.file);
    }
    for (std::size_t number = 0; number < labels.size(); ++number) {
      const Label& label = labels[number];
      if (label.kind != Label::Kind::task && !label.is_inlined && index(merged_[number]) == number)
        add_location(number + 1, labels, {&merged_[number], 1});
    }
    tree.for_each_sampled(
        [&](std::span<const LabelId> path, Weight weight) { add_sample(labels, path, weight); });
    gzip_.write("", Z_FINISH);
  }

 private:
  template <typename Fill>
  void add(field::Profile number, Fill fill) {
    std::string content;
    pbf_writer message(content);
    fill(message);
    add_bytes(number, content);
  }

  void add_bytes(field::Profile number, const std::string& content) {
    std::string encoded;
    pbf_writer(encoded).add_bytes(number, content);
    gzip_.write(encoded);
  }

  std::int64_t string_id(const std::string& text) {
    const auto [entry, is_new] = strings_.try_emplace(text, strings_.size());
    if (is_new) add_bytes(field::string_table, text);
    return entry->second;
  }

  std::uint64_t mapping_id(const binary::Module* module) {
    const auto [entry, is_new] = mappings_.try_emplace(module, mappings_.size() + 1);
    const std::uint64_t id = entry->second;
    if (!is_new) return id;
    add(field::mapping, [&](pbf_writer& mapping) {
      mapping.add_uint64(field::id, id);
      mapping.add_int64(field::mapping_file,
                        string_id(module == nullptr ? "" : printable(module->identity().path)));
      mapping.add_int64(field::build_id,
                        string_id(module == nullptr ? "" : module->identity().build_id));
      // Otherwise pprof looks for the binaries and names the frames again, guessed sites included.
      for (const auto flag : {field::has_functions, field::has_file_names, field::has_lines})
        mapping.add_bool(flag, true);
    });
    return id;
  }

  std::uint64_t function_id(const Label& label) {
    const FunctionKey key(label.name, label.module);
    // A guessed site has no file, and would otherwise be another function to pprof.
    const std::string& file = label.file.empty() ? files_[key] : label.file;
    const auto [entry, is_new] = functions_.try_emplace({key, file}, functions_.size() + 1);
    const std::uint64_t id = entry->second;
    if (!is_new) return id;
    add(field::function, [&](pbf_writer& function) {
      function.add_uint64(field::id, id);
      function.add_int64(field::name, string_id(key.first));
      function.add_int64(field::source_file, string_id(file));
    });
    return id;
  }

  /// `frames` are the calls that were inlined there, innermost first, and then their function.
  void add_location(std::uint64_t id, const std::vector<Label>& labels,
                    std::span<const LabelId> frames) {
    add(field::location, [&](pbf_writer& location) {
      const Label& holder = labels[index(frames.back())];
      location.add_uint64(field::id, id);
      location.add_uint64(field::mapping_id, mapping_id(holder.module));
      if (holder.offset) location.add_uint64(field::address, raw(*holder.offset));
      for (const LabelId frame : frames) {
        pbf_writer line(location, field::line);
        line.add_uint64(field::function_id, function_id(labels[index(frame)]));
        line.add_int64(field::line_number, labels[index(frame)].line);
      }
    });
  }

  std::uint64_t location_id(const std::vector<Label>& labels, const std::vector<LabelId>& frames) {
    if (frames.size() == 1) return index(frames[0]) + 1;
    const auto [entry, is_new] =
        inlining_locations_.try_emplace(frames, labels.size() + inlining_locations_.size() + 1);
    if (is_new) add_location(entry->second, labels, frames);
    return entry->second;
  }

  void add_label(pbf_writer& sample, const std::string& key, const std::string& text) {
    pbf_writer label(sample, field::label);
    label.add_int64(field::key, string_id(key));
    label.add_int64(field::text, string_id(text));
  }

  void add_sample(const std::vector<Label>& labels, std::span<const LabelId> path, Weight weight) {
    std::vector<std::uint64_t> ids;
    std::vector<LabelId> frames;
    std::optional<Origin> guess;
    for (const LabelId frame : std::views::reverse(path.subspan(1))) {
      const Label& label = labels[index(frame)];
      if (!guess) guess = label.guess;
      frames.push_back(merged_[index(frame)]);
      if (label.is_inlined) continue;
      ids.push_back(location_id(labels, frames));
      frames.clear();
    }
    const std::array values{weight.samples, weight.period};
    add(field::sample, [&](pbf_writer& sample) {
      sample.add_packed_uint64(field::location_ids, ids.begin(), ids.end());
      sample.add_packed_uint64(field::values, values.begin(), values.end());
      add_label(sample, "comm", labels[index(path[0])].name);
      if (guess) add_label(sample, "origin", std::string(name_of(*guess)));
    });
  }

  using FunctionKey = std::pair<std::string, const binary::Module*>;

  GzipStream gzip_;
  std::vector<LabelId> merged_;
  std::map<std::vector<LabelId>, std::uint64_t> inlining_locations_;
  std::map<std::string, std::int64_t> strings_;
  std::map<const binary::Module*, std::uint64_t> mappings_;
  std::map<FunctionKey, std::string> files_;
  std::map<std::pair<FunctionKey, std::string>, std::uint64_t> functions_;
};

}  // namespace

void write_pprof(const CallTree& tree, OutputFile& output) { PprofWriter(output).write(tree); }

}  // namespace lbrsim::replay
