#pragma once

#include <cstdint>
#include <optional>

#include "interp/values/value.h"

namespace tsh::interp {

// Stands for an object of the runtime, such as a storage or a node of the graph.
//
// PyTorch keeps one Python object for as long as that subject lives. A proxy is made on demand and
// dropped with the script's last reference instead, since one that its subject kept would count as
// a holder of it. So id() and hash() must tell the subject, and never the proxy's own address.
class Proxy : public Object {
 public:
  struct Subject {
    const RefCounted* object;
    uint64_t serial;  // Never reused among the subjects of one class.
  };

  // None if PyTorch, too, makes a new object each time.
  virtual std::optional<Subject> subject() const = 0;
};

}  // namespace tsh::interp
