#pragma once

// The part of Python's own library that scripts have.

#include <span>
#include <string>
#include <string_view>

#include "interp/values/module.h"

namespace tsh::interp {

const Module& python_builtins();
bool is_left_out_builtin(std::string_view name);

Ref<Module> make_collections_module();
Ref<Module> make_copy_module();
Ref<Module> make_gc_module();
Ref<Module> make_math_module();
Ref<Module> make_sys_module(std::span<const std::string> argv);
Ref<Module> make_time_module();

// The parts of python_builtins(), a file each.
void define_iteration_builtins(Module& builtins);
void define_number_builtins(Module& builtins);
void define_output_builtins(Module& builtins);

// sys.stdout and sys.stderr.
const Value& standard_output();
const Value& standard_error();

// Given a seed, a function that returns CPython's next 32 random bits.
Value make_mersenne_twister(const Bound& args);

// exit, quit and sys.exit.
Value raise_system_exit(const Bound& args);

// Makes `module` report `names`, which are as is_among takes them, as features that we leave out.
void leave_out(Module& module, std::string_view names);

}  // namespace tsh::interp
