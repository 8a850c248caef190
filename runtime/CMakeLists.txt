find_package(nlohmann_json 3.10 REQUIRED)
find_small_library(minizip minizip zlib)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tensorsh_runtime STATIC ${sources})
target_link_libraries(tensorsh_runtime
  PUBLIC tensorsh_kernels fmt::fmt
  PRIVATE ${minizip_LINK_LIBRARIES})
set_source_files_properties(io/zip.cpp io/zip_writer.cpp
  PROPERTIES INCLUDE_DIRECTORIES "${minizip_INCLUDE_DIRS}")

if(TENSORSH_SANITIZE)
  set_source_files_properties(core/pool.cpp PROPERTIES COMPILE_DEFINITIONS TENSORSH_SANITIZE)
endif()
precompile_common_headers(tensorsh_runtime core/tensor.h)
