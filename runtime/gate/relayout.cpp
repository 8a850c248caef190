#include "runtime/gate/relayout.h"

#include <array>

#include "runtime/core/uninitialized.h"
#include "runtime/core/write_log.h"
#include "runtime/gate/write_gate.h"

namespace tsh {
namespace {

// Returns whether the storage had to grow.
bool make_room(Storage& storage, const Layout& layout, Dtype dtype) {
  element_count(layout.sizes());
  const int64_t needed = checked_mul(layout.end_offset(), element_size(dtype));
  if (needed <= storage.nbytes()) return false;
  resize_storage(storage, needed);
  return true;
}

// A deferred step describes the tensor as it finds it, so it must be built before any change.
TensorImpl& about_to_change(const Tensor& tensor) {
  tensor.provenance();
  return tensor.impl();
}

void set_layout(const Tensor& tensor, Layout layout) {
  about_to_change(tensor).layout = std::move(layout);
  tensor.impl().measure();
}

}  // namespace

Tensor change_layout(const Tensor& tensor, Layout layout) {
  require_strided(tensor);
  check_bounds(layout, tensor.dtype(), tensor.storage());
  return change_layout_and_grow(tensor, std::move(layout));
}

void change_layout_unversioned(const Tensor& tensor, Layout layout) {
  require_strided(tensor);
  const bool moved = make_room(tensor.storage(), layout, tensor.dtype());
  set_layout(tensor, std::move(layout));
  record_step(tensor, moved ? StepKind::kMovedBuffer : StepKind::kRelayout, &tensor);
}

Tensor change_layout_and_grow(const Tensor& tensor, Layout layout) {
  change_layout_unversioned(tensor, std::move(layout));
  return count_write(tensor);
}

Tensor rebind(const Tensor& tensor, Storage& storage, Layout layout, const Tensor* source) {
  make_room(storage, layout, tensor.dtype());
  about_to_change(tensor).storage = Ref(&storage);
  set_layout(tensor, std::move(layout));
  record_step(tensor, StepKind::kRebound, source);
  return count_write(tensor);
}

void rebind_unversioned(const Tensor& tensor, const Tensor& source) {
  TensorImpl& impl = about_to_change(tensor);
  impl.storage = source.impl().storage;
  impl.dtype = source.dtype();
  impl.signs = source.signs();
  impl.sparse = source.impl().sparse;
  set_layout(tensor, source.layout());
  if (!source.is_sparse()) return record_step(tensor, StepKind::kRebound, &source);
  // A sparse tensor has the provenance of its values.
  note_change(impl.provenance.step_if_built());
  impl.provenance.set(Ref(&source.provenance()));
}

void resize_storage(Storage& storage, int64_t nbytes) {
  const int64_t old_nbytes = storage.nbytes();
  if (nbytes < old_nbytes) storage.announce_write(nullptr);
  storage.resize(nbytes);
  note_change(&storage);
  storage.write_log().add_move(old_nbytes, nbytes);
  if (nbytes > old_nbytes) {
    mark_unwritten(storage, old_nbytes);
  } else {
    mark_written(storage, std::array{ByteRange{nbytes, old_nbytes}});
  }
}

}  // namespace tsh
