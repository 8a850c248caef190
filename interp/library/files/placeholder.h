// What a file holds that tensorsh has no value for: an object of some class, or a tensor of a dtype
// that it lacks. It is kept inert, so that a save can write it back as it came.

#pragma once

#include <array>
#include <variant>

#include "interp/values/attributes.h"
#include "runtime/io/pickle.h"
#include "runtime/io/stored.h"

namespace tsh::interp {

struct PickledName {
  std::string module;
  std::string name;
};

// A str that is not valid Unicode.
struct PickledText {
  std::string bytes;
  bool is_old_str;
};

struct PickledStorage {
  Ref<Storage> storage;
  PickledName storage_class;
  int64_t count;
};

// The parts are loaded values, so the tensors among them share storages with the rest of the file.
struct PickledCall {
  std::array<Value*, 5> parts() { return {&callee, &arguments, &keywords, &items, &state}; }

  io::pickle::Opcode opcode;
  Value callee;
  Value arguments;
  Value keywords;
  Value items;  // A list, of keys and values in turn if `has_pairs`.
  bool has_pairs = false;
  Value state;  // Absent if there is none, or if it has become the attributes.
  bool has_attributes_for_state = false;
};

struct Placeholder final : Object {
  explicit Placeholder(std::string of) : stands_for(std::move(of)) {}
  const Type& type() const override;
  void traverse(const ReferenceVisitor& visit) const override;
  Ref<Dict>* instance_dict() override { return &attributes; }

  const std::string stands_for;  // Safe to print.
  Ref<Dict> attributes;          // The object's saved state, if that is a dict.
  std::string_view help = "`tensorsh inspect FILE` lists every tensor in the file";
  // Nothing, unless it came from a pickle.
  std::variant<std::monostate, PickledName, PickledText, PickledStorage, PickledCall> pickled;
};

// The __dict__ of a tensor of some subclass. It works as a plain one, and is saved as the subclass.
struct SubclassAttributes final : Dict {
  explicit SubclassAttributes(PickledName of) : subclass(std::move(of)) {}

  const PickledName subclass;
};

// A name in a file may be any bytes. The first replaces what is not UTF-8, and the second also
// escapes control codes, for a message.
Value name_from_file(std::string_view bytes);
std::string printable(std::string_view bytes);

Ref<Placeholder> placeholder_for(const io::StoredTensor& tensor);

}  // namespace tsh::interp
