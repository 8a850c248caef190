#include "runtime/io/torch_writer.h"

#include "runtime/graph/node.h"
#include "runtime/io/draft.h"
#include "runtime/io/errors.h"
#include "runtime/io/stored.h"
#include "runtime/io/zip_writer.h"
#include "runtime/ops/sparse_coo.h"

namespace tsh::io {
namespace {

constexpr std::string_view kUtils = "torch._utils";

void write_no_hooks(pickle::Writer& writer) {
  writer.call("collections", "OrderedDict", [] {});
}

void write_signs(pickle::Writer& writer, Signs signs) {
  writer.put(pickle::Opcode::kEmptyDict);
  for (const auto& [bit, is_set] : {std::pair{"conj", signs.conjugated}, {"neg", signs.negated}}) {
    if (!is_set) continue;
    writer.text(bit);
    writer.boolean(true);
    writer.put(pickle::Opcode::kSetItem);
  }
}

}  // namespace

void TorchWriter::tensor(const Tensor& tensor, const std::function<void()>& write_attributes,
                         std::string_view module, std::string_view tensor_class) {
  const bool requires_grad = autograd::requires_grad(tensor);
  if (autograd::is_parameter(tensor)) {
    call(kUtils, write_attributes ? "_rebuild_parameter_with_state" : "_rebuild_parameter", [&] {
      plain_tensor(tensor, false);
      boolean(requires_grad);
      write_no_hooks(*this);
      if (write_attributes) write_attributes();
    });
  } else if (write_attributes) {
    call("torch._tensor", "_rebuild_from_type_v2", [&] {
      rebuilder(tensor);
      global(module, tensor_class);
      rebuilder_arguments(tensor, requires_grad);
      write_attributes();
    });
  } else {
    plain_tensor(tensor, requires_grad);
  }
}

void TorchWriter::plain_tensor(const Tensor& tensor, bool requires_grad) {
  rebuilder(tensor);
  rebuilder_arguments(tensor, requires_grad);
  put(pickle::Opcode::kReduce);
}

void TorchWriter::rebuilder(const Tensor& tensor) {
  if (tensor.is_sparse()) return global(kUtils, "_rebuild_sparse_tensor");
  const bool is_meta = tensor.device() == Device::kMeta;
  global(kUtils, is_meta                           ? "_rebuild_meta_tensor_no_storage"
                 : is_storage_only(tensor.dtype()) ? "_rebuild_tensor_v3"
                                                   : "_rebuild_tensor_v2");
}

void TorchWriter::rebuilder_arguments(const Tensor& tensor, bool requires_grad) {
  if (tensor.is_sparse()) {
    // PyTorch checks these as it loads, and refuses the whole file.
    if (tensor.device() != Device::kMeta) sparse::check_invariants(tensor);
    const sparse::Parts& parts = sparse::parts_of(tensor);
    tuple([&] {
      layout("sparse_coo");
      tuple([&] {
        plain_tensor(parts.indices, false);
        plain_tensor(parts.values, false);
        size(tensor.sizes());
        boolean(parts.coalesced);
      });
    });
  } else if (tensor.device() == Device::kMeta) {
    tuple([&] {
      global("torch", name_of(tensor.dtype()));
      integers(tensor.sizes());
      integers(tensor.strides());
      boolean(requires_grad);
    });
  } else {
    tensor.require_in_bounds();
    tuple([&] {
      // The newer dtypes have no class of storage, and are named apart.
      const bool is_untyped = is_storage_only(tensor.dtype());
      storage(tensor.storage(), tensor.dtype());
      integer(tensor.offset());
      integers(tensor.sizes());
      integers(tensor.strides());
      boolean(requires_grad);
      write_no_hooks(*this);
      if (is_untyped) global("torch", name_of(tensor.dtype()));
      if (tensor.signs().any()) write_signs(*this, tensor.signs());
    });
  }
}

void TorchWriter::storage(Storage& storage, std::optional<Dtype> dtype) {
  if (!dtype || is_storage_only(*dtype))
    return reference(storage, Dtype::kUInt8, "torch.storage", "UntypedStorage", storage.nbytes());
  reference(storage, *dtype, "torch", stored_dtype(*dtype).storage_class,
            storage.nbytes() / element_size(*dtype));
}

void TorchWriter::foreign_storage(Storage& storage, std::string_view module,
                                  std::string_view storage_class, int64_t count) {
  reference(storage, Dtype::kUInt8, module, storage_class, count);
}

void TorchWriter::reference(Storage& storage, Dtype elements, std::string_view module,
                            std::string_view storage_class, int64_t count) {
  if (storage.device() == Device::kMeta)
    throw RuntimeError("a meta storage has no data to save\nhelp: save its tensor instead");
  const auto [key, is_new] = keys_.try_emplace(&storage, records_.size());
  if (is_new) records_.push_back({Ref(&storage), elements});
  if (const Dtype first = records_[key->second].dtype; first != elements && storage.nbytes() > 0) {
    throw RuntimeError(
        "storage {} is seen both as {} and as {}, but the format gives a storage one dtype\nhelp: "
        "clone one of the tensors, or save one and take the other with view(dtype) after loading",
        storage_label(storage.id()), name_of(first), name_of(elements));
  }
  tuple([&] {
    text("storage");
    global(module, storage_class);
    text(std::to_string(key->second));
    text(name_of(storage.device()));
    integer(count);
  });
  put(pickle::Opcode::kBinPersId);
}

void TorchWriter::size(IntSpan sizes) {
  call("torch", "Size", [&] { integers(sizes); });
}

void TorchWriter::layout(std::string_view name) {
  call("torch.serialization", "_get_layout", [&] { text(fmt::format("torch.{}", name)); });
}

void TorchWriter::save(const std::string& path) && {
  // Opened for the first bytes, so that whatever refuses the save does so before the file is
  // touched.
  std::optional<Draft> draft;
  std::move(*this).save(
      path, [&](std::string_view bytes) { (draft ? *draft : draft.emplace(path)).write(bytes); });
  draft->commit();
}

void TorchWriter::save(const std::string& name, const Sink& sink) && {
  const std::string pickled = std::move(*this).finish();
  std::vector<Tensor> contents;
  int64_t total = 0;
  for (const auto& [storage, dtype] : records_) {
    const int64_t count = storage->nbytes() / element_size(dtype);
    total +=
        contents.emplace_back(Tensor::on(*storage, contiguous_layout({&count, 1}), dtype)).nbytes();
  }

  ZipWriter zip(sink);
  zip.add_record("archive/data.pkl", pickled);
  zip.add_record("archive/byteorder", "little");
  DataWriter data(name, total, [&](std::string_view bytes) { zip.write(bytes); });
  for (size_t key = 0; key < contents.size(); ++key) {
    zip.start_record(fmt::format("archive/data/{}", key), contents[key].nbytes());
    data.write(contents[key]);
  }
  zip.add_record("archive/version", "3\n");
  zip.finish();
}

}  // namespace tsh::io
