// name_events CAPTURE

#include <cstdio>

#include "perfdata/format/features.hpp"
#include "perfdata/io/bytes.hpp"
#include "perfdata/read/reader.hpp"

int main(int /*count*/, char** words) {
  const lbrsim::perfdata::Reader reader{lbrsim::perfdata::Source(words[1])};
  for (const lbrsim::perfdata::Event& event : reader.metadata().events)
    std::printf("%s ", event.name.c_str());
  std::puts(lbrsim::perfdata::build_id_text(lbrsim::bytes_of("AB")).c_str());
}
