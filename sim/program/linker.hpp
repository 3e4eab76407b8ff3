#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/program/assembler.hpp"

namespace lbrsim::sim {

/// Knows the names of one program and of its libraries, and routes calls between binaries through
/// a PLT.
class Linker {
 public:
  /// Throws an InputError if two functions share a name.
  Linker(const Scenario& scenario, const Binary& executable, Assembler& assembler);

  const std::vector<const Binary*>& binaries() const { return binaries_; }

  Label function(const Name& name) const { return definition(name).label; }
  /// The function itself, for a pointer that the current binary holds.
  Label pointer_to(const Name& name);
  /// What a direct call from `caller` goes to: the function, or a stub.
  Label direct_target(const Name& name, const Binary& caller);
  /// Writes the stubs that were asked for since the last call.
  void emit_plt();

  std::size_t program_index(const Name& name) const;
  /// Among the program's images.
  std::size_t library_index(const Name& name) const;
  std::uint64_t jump_buffer(const Name& name);

 private:
  struct Definition {
    Label label;
    const Binary* binary;
    Place place;
  };

  const Definition& definition(const Name& name) const;
  std::size_t index_among(const std::vector<Binary>& binaries, std::string_view what,
                          const Name& name) const;

  const Scenario* scenario_;
  Assembler* assembler_;
  std::vector<const Binary*> binaries_;
  std::map<std::string, Definition> functions_;
  std::map<std::string, Label> stubs_;
  std::map<std::string, std::uint64_t> jump_buffers_;
};

}  // namespace lbrsim::sim
