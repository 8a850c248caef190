# A stand-in for NVIDIA's libraries that interprets nvcc's PTX. It is never installed.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ptx_interpreter OBJECT ${sources})
target_link_libraries(ptx_interpreter PUBLIC fmt::fmt)
target_compile_definitions(ptx_interpreter PUBLIC
  $<TARGET_PROPERTY:tensorsh_kernels,INTERFACE_COMPILE_DEFINITIONS>)
target_compile_options(ptx_interpreter PRIVATE -O2 -frounding-math)
set_target_properties(ptx_interpreter PROPERTIES
  CXX_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
compile_by_folder(ptx_interpreter)

if(NOT TARGET tensorsh_cuda)
  return()
endif()

add_library(ptx_libraries OBJECT libraries/cudart.cpp libraries/cublas.cpp ../host_driver/plain_gemm.cpp)
target_include_directories(ptx_libraries SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(ptx_libraries PUBLIC ptx_interpreter)
set_target_properties(ptx_libraries PROPERTIES
  CXX_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)

add_library(tensorsh_cuda_ptx MODULE $<TARGET_OBJECTS:tensorsh_cuda_objects>)
target_link_options(tensorsh_cuda_ptx PRIVATE
  LINKER:--no-undefined,-Bsymbolic,--wrap=dlopen,--wrap=dlsym)

add_executable(planted_faults planted.cu)
target_compile_options(planted_faults PRIVATE --no-compress)
set_target_properties(planted_faults PROPERTIES CUDA_ARCHITECTURES 75-virtual)

foreach(target tensorsh_cuda_ptx planted_faults)
  target_link_libraries(${target} PRIVATE ptx_libraries ptx_interpreter)
  set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY None LINKER_LANGUAGE CXX)
  add_dependencies(test_programs ${target})
endforeach()
