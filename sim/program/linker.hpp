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

  /// The function itself, as a pointer to it would give it.
  Label function(const Name& name) const { return definition(name).label; }
  /// What a direct call from `caller` goes to: the function, or a stub.
  Label direct_target(const Name& name, const Binary& caller);
  /// Writes the stubs that were asked for since the last call.
  void emit_plt();

  std::size_t program_index(const Name& name) const;
  std::uint64_t jump_buffer(const Name& name);

 private:
  struct Definition {
    Label label;
    const Binary* binary;
    Place place;
  };

  const Definition& definition(const Name& name) const;

  const Scenario* scenario_;
  Assembler* assembler_;
  std::vector<const Binary*> binaries_;
  std::map<std::string, Definition> functions_;
  std::map<std::string, Label> stubs_;
  std::map<std::string, std::uint64_t> jump_buffers_;
};

}  // namespace lbrsim::sim
