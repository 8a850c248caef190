find_small_library(readline readline)
find_small_library(utf8proc libutf8proc)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "interp/[^/]*\\.cpp$")
add_library(tensorsh_interp STATIC ${sources})
target_compile_definitions(tensorsh_interp PRIVATE TENSORSH_VERSION="${PROJECT_VERSION}")
target_link_libraries(tensorsh_interp
  PUBLIC tensorsh_runtime
  PRIVATE PkgConfig::readline PkgConfig::utf8proc)
embed_as_zip(tensorsh_interp watch/recorder *.py)
embed_as_text(tensorsh_interp library/modules *.tsc)
target_compile_options(tensorsh_interp PRIVATE ${scalar_flags})
compile_by_folder(tensorsh_interp)
optimise_lightly(tensorsh_interp explore files library numpy shell syntax system watch)

add_executable(tensorsh main.cpp)
target_link_libraries(tensorsh PRIVATE tensorsh_interp)
# Loading shared libraries would be most of start-up. The sanitizers need the shared C++ library.
if(NOT TENSORSH_SANITIZE)
  target_sources(tensorsh PRIVATE fmt_library.cpp)
  target_link_options(tensorsh PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed)
endif()

# dtl 1.20 has an ill-formed member that we never use, and Clang 19 rejects it on sight.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  set_source_files_properties(shell/diff.cpp PROPERTIES
    COMPILE_OPTIONS "-fdelayed-template-parsing;-Wno-delayed-template-parsing-in-cxx20")
endif()
