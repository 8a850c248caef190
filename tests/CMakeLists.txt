find_package(Catch2 REQUIRED)

add_library(catch_main OBJECT unit/main.cpp)
target_link_libraries(catch_main PUBLIC Catch2::Catch2)

# One program per layer, which also shows that a layer links without those above it.
foreach(layer kernels runtime interp)
  file(GLOB sources CONFIGURE_DEPENDS unit/${layer}/*.cpp)
  add_executable(${layer}_tests ${sources})
  target_link_libraries(${layer}_tests PRIVATE catch_main tensorsh_${layer})
endforeach()

# Catch2's macros expand to a great deal of code that is slow to optimise and runs once.
set_property(TARGET catch_main kernels_tests runtime_tests interp_tests
             APPEND PROPERTY COMPILE_OPTIONS -O0)

add_subdirectory(host_driver)
add_dependencies(kernels_tests tensorsh_cuda_host)
