#pragma once

#include <cstdint>
#include <optional>

#include "interp/values/value.h"

namespace tsh::interp {

// The script's handle to an object of the runtime (its subject), such as a storage or a graph node.
//
// PyTorch keeps one Python object for as long as the subject lives. A proxy is instead made on
// demand and freed with the script's last reference, since a proxy that its subject kept would
// count as a holder of it. So id() and hash() must identify the subject, never the proxy.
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
