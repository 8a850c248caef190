#pragma once

#include <string_view>

#include "interp/values/module.h"

namespace tsh::interp {

// Its submodules, such as `cuda` and `testing`, are among its members.
const Module& torch_module();
// save_file, load_npy and the like, which torch lacks and scripts have without an import.
const Module& file_functions();

// The parts of torch_module(), a file each.
Ref<Module> make_cuda_module();
Ref<Module> make_functional_module();  // torch.nn.functional
Ref<Module> make_sparse_module();
Ref<Module> make_testing_module();
Value make_torch_version();               // torch.__version__
void define_dtype_limits(Module& torch);  // torch.finfo and torch.iinfo.

// Makes tensors on "cpu", "cuda" or "meta" by default; raises if the device cannot be used.
void use_default_device(std::string_view name);

// Puts back as they were at the start: the print options, the grad modes, the default dtype and
// device, the random generator and the labels of storages.
void reset_torch_settings();

}  // namespace tsh::interp
