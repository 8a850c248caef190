find_package(Catch2 REQUIRED)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_subdirectory(host_driver)

# What the tests need built, beyond the program.
add_custom_target(test_programs)

add_subdirectory(fuzz)
add_subdirectory(ptx)

# Catch2's macros expand to a great deal of code that is slow to optimise and runs once.
add_compile_options(-O0)

add_library(catch_main OBJECT unit/main.cpp)
target_link_libraries(catch_main PUBLIC Catch2::Catch2)

# One program per layer, which also shows that a layer links without those above it.
foreach(layer kernels runtime interp)
  file(GLOB sources CONFIGURE_DEPENDS unit/${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    target_link_libraries(${layer}_tests PRIVATE catch_main tensorsh_${layer})
    compile_by_folder(${layer}_tests)
    add_dependencies(${layer}_tests tensorsh_cuda_host)
    add_dependencies(test_programs ${layer}_tests)
    add_test(NAME unit.${layer} COMMAND ${layer}_tests)
  endif()
endforeach()

set(in_a_copy ${CMAKE_CURRENT_SOURCE_DIR}/in_a_copy.sh)
add_test(NAME golden COMMAND ${in_a_copy} $<TARGET_FILE:tensorsh> test tests/golden scripts)
add_test(NAME conformance
         COMMAND ${in_a_copy} $<TARGET_FILE:tensorsh> test --quiet tests/conformance)

# The same scripts on a stand-in for a GPU, but for those that name the CPU
# or show its order of ties.
file(GLOB_RECURSE portable_scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     conformance/*.tsc)
list(FILTER portable_scripts EXCLUDE REGEX "^conformance/numpy/")
list(REMOVE_ITEM portable_scripts
     conformance/compute/order_of_ties.tsc
     conformance/files/load_training_checkpoint.tsc
     conformance/files/values_and_storages.tsc
     conformance/language/tensor_companions.tsc
     conformance/models/containers_hold_one_module_many_times.tsc
     conformance/models/initializers_draw_as_pytorch.tsc
     conformance/models/moving_average_by_data.tsc
     conformance/models/optimizer_state_is_shared.tsc
     conformance/models/subclasses_of_linear_and_optimizer.tsc
     conformance/printing/default_device.tsc
     conformance/printing/meta_size_and_device.tsc
     conformance/sparse/printing.tsc
     conformance/views/flatten_and_convert.tsc
     conformance/views/snapshot_follows_the_weights.tsc)
# The GPU bundle reads this list.
file(GENERATE OUTPUT portable_scripts.txt CONTENT "$<JOIN:${portable_scripts},\n>\n")
list(TRANSFORM portable_scripts PREPEND tests/)
add_dependencies(test_programs tensorsh_cuda_host)
set(module tensorsh_cuda_host)
if(TARGET tensorsh_cuda_ptx)
  set(module tensorsh_cuda_ptx)
endif()
set(on_stand_in ${CMAKE_COMMAND} -E env TENSORSH_CUDA_MODULE=$<TARGET_FILE:${module}>)
add_test(NAME conformance.cuda
         COMMAND ${on_stand_in} ${in_a_copy} $<TARGET_FILE:tensorsh> test --quiet --device cuda ${portable_scripts})

# The kernels' comparisons again, through nvcc's real output: the H100's, with the errors that its
# approximate instructions may have, and where it differs, Turing's.
if(TARGET tensorsh_cuda_ptx)
  add_test(NAME unit.kernels.ptx
           COMMAND ${on_stand_in} TENSORSH_PTX=skew=1 $<TARGET_FILE:kernels_tests> [cuda])
  add_test(NAME unit.kernels.ptx_75
           COMMAND ${on_stand_in} TENSORSH_PTX=capability=75,pools=0 $<TARGET_FILE:kernels_tests> [by_architecture])
endif()

# `make docs` runs it too.
add_executable(operations_page ${PROJECT_SOURCE_DIR}/tools/operations_page.cpp)
target_link_libraries(operations_page PRIVATE tensorsh_interp)
add_dependencies(test_programs operations_page)
add_test(NAME manual.operations COMMAND sh -c "$<TARGET_FILE:operations_page> | diff docs/operations.md -"
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# `make test-package` builds this against the installed runtime. It is named here for the linter.
add_library(consumer OBJECT package/consumer/main.cpp)
target_link_libraries(consumer PRIVATE tensorsh_runtime)

# These use the program and the tools from outside, as a person does.
file(GLOB suites CONFIGURE_DEPENDS program/test_*.py)
foreach(suite ${suites})
  string(REGEX REPLACE ".*/test_(.*)\\.py" "program.\\1" name ${suite})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${suite})
endforeach()

# A sanitizer's report must end in a crash, as a script may be expected to exit with status 1.
set(environment
    TENSORSH=$<TARGET_FILE:tensorsh>
    TENSORSH_SANITIZED=$<BOOL:${TENSORSH_SANITIZE}>
    ASAN_OPTIONS=abort_on_error=1:allocator_may_return_null=1
    UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1)
get_directory_property(all_tests TESTS)
set_tests_properties(${all_tests} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
