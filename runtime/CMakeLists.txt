find_package(nlohmann_json 3.10 REQUIRED)
find_small_library(minizip minizip zlib)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tensorsh_runtime STATIC ${sources})
target_link_libraries(tensorsh_runtime
  PUBLIC tensorsh_kernels fmt::fmt
  PRIVATE ${minizip_LINK_LIBRARIES})
target_include_directories(tensorsh_runtime SYSTEM PRIVATE ${minizip_INCLUDE_DIRS})

if(TENSORSH_SANITIZE)
  target_compile_definitions(tensorsh_runtime PRIVATE TENSORSH_SANITIZE)
endif()
target_compile_options(tensorsh_runtime PRIVATE ${scalar_flags})
compile_by_folder(tensorsh_runtime)
optimise_lightly(tensorsh_runtime io print)
