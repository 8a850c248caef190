// The classes of pickled dicts, lists and tuples that are not the built-in ones, such as a model's
// output or a named tuple. Their instances work as the built-in container does.

#pragma once

#include "interp/library/files/placeholder.h"
#include "interp/values/classes/class.h"

namespace tsh::interp {

// How the pickled call is given the contents.
enum class Contents : uint8_t { kAddedAfter, kAsArguments, kAsFirstArgument, kAsThirdArgument };

// The position of the argument that holds all of the contents, if one does.
inline std::optional<size_t> position_of(Contents contents) {
  if (contents == Contents::kAsFirstArgument) return 0;
  return contents == Contents::kAsThirdArgument ? std::optional<size_t>(2) : std::nullopt;
}

struct ContainerForm {
  const Type* base;
  Contents contents;
};

// What the instructions suggest, as the class itself is not in the file. Nothing for other objects.
std::optional<ContainerForm> container_form_of(const io::pickle::Node& call);

// A class in place of the one that `call` names. Its instances are saved by the same call.
Value make_stand_in(std::string_view name, ContainerForm form, PickledCall call);

// The running script's own class of that name, if Python would pickle its instances in that form.
// Otherwise absent.
Value script_class_for(const io::pickle::Node& call, ContainerForm form);

struct ContainerRecipe {
  PickledCall call;  // Without the contents.
  Contents contents;
};
// Nothing if the class is no container, or has methods of its own for pickling.
std::optional<ContainerRecipe> recipe_for(const Class& type);

}  // namespace tsh::interp
