# Compiler settings that every target shares.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include_directories(${PROJECT_SOURCE_DIR})

# Without -ffp-contract=off, a result would depend on whether the processor has FMA.
set(cxx_flags -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
if(TENSORSH_WERROR)
  list(APPEND cxx_flags -Werror)
endif()
if(TENSORSH_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  list(APPEND cxx_flags ${sanitizers} -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(${sanitizers})
endif()
if(TENSORSH_FUZZ)
  # Paths through the standard library are not worth the fuzzer's time.
  set(unguided ${PROJECT_BINARY_DIR}/unguided.txt)
  file(CONFIGURE OUTPUT ${unguided} CONTENT "fun:_ZSt*\nfun:_ZNSt*\nfun:_ZNKSt*\nfun:_ZN9__gnu_cxx*\n")
  list(APPEND cxx_flags -fsanitize=fuzzer-no-link -fsanitize-coverage-ignorelist=${unguided})
endif()
# Clang blames us for a deprecated call inside the stable_sort of libstdc++ 12.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  list(APPEND cxx_flags -Wno-deprecated-declarations)
endif()
# With more room before it collects its garbage, GCC compiles large units faster.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND cxx_flags --param=ggc-min-heapsize=1048576)
endif()
# GCC clears a struct of a hundred bytes with `rep stos`, which takes longer to start than a view
# takes to make.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND cxx_flags -mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>")

# For code outside the kernels. Loading two fields as one vector, just after they were stored apart,
# stalls the processor, and a small operation is little else.
set(scalar_flags -fno-tree-slp-vectorize)

# compile_by_folder(TARGET)
# Compiles the sources of each folder as one unit, so that their headers are parsed, and their
# templates instantiated, only once. The names in a folder's anonymous namespaces must all differ.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TENSORSH_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    # gnu::flatten inlines all that it can see, which in a whole folder takes GCC many minutes.
    file(STRINGS ${source} flattens REGEX "gnu::flatten")
    # This is read when CMake runs, so run it again after adding the attribute to a file.
    if(NOT flattens)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${group}")
    endif()
  endforeach()
endfunction()

# optimise_lightly(TARGET FOLDER...)
# For folders that run no loop over elements and no script: -O1 compiles in two thirds of the time.
function(optimise_lightly target)
  if(NOT CMAKE_BUILD_TYPE STREQUAL Release)
    return()
  endif()
  foreach(folder ${ARGN})
    # A folder's unit does not inherit the options of its sources.
    set_source_files_properties(
      ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${folder}_cxx.cxx
      PROPERTIES COMPILE_OPTIONS -O1)
  endforeach()
endfunction()

# embed_as_zip(TARGET FOLDER PATTERN)
# Lets the target's sources include NAME.zip.inc, where NAME is the folder's: the bytes of an archive
# of its files that match.
function(embed_as_zip target folder pattern)
  cmake_path(ABSOLUTE_PATH folder)
  cmake_path(GET folder FILENAME name)
  set(archive ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.zip)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/${pattern})
  execute_process(COMMAND ${CMAKE_COMMAND} -E tar cf ${archive} --format=zip --mtime=2000-01-01 ${files}
                  WORKING_DIRECTORY ${folder} COMMAND_ERROR_IS_FATAL ANY)
  list(TRANSFORM files PREPEND ${folder}/)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  file(READ ${archive} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  file(CONFIGURE OUTPUT ${archive}.inc CONTENT "${bytes}\n")
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# embed_as_text(TARGET FOLDER PATTERN)
# Lets the target's sources include NAME.inc, where NAME is the folder's: for each file that matches,
# {"its.dotted.name", "its text"},
function(embed_as_text target folder pattern)
  cmake_path(ABSOLUTE_PATH folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/${pattern})
  set(table "")
  foreach(file ${files})
    file(READ ${folder}/${file} text)
    string(REGEX REPLACE "(/__init__)?\\.[a-z]+$" "" module ${file})
    string(REPLACE / . module ${module})
    string(APPEND table "{\"${module}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${file})
  endforeach()
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.inc CONTENT "@table@" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# find_small_library(NAME PKG_CONFIG_NAME...)
# Defines PkgConfig::NAME and NAME_LINK_LIBRARIES, with static archives where there are any. Loading
# the small libraries as shared ones would cost an eighth of start-up.
function(find_small_library name)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET ${ARGN})
  foreach(library ${${name}_STATIC_LIBRARIES})
    find_library(${library}_FILE NAMES lib${library}.a ${library} HINTS ${${name}_LIBRARY_DIRS} REQUIRED)
    list(APPEND files ${${library}_FILE})
  endforeach()
  set_target_properties(PkgConfig::${name} PROPERTIES INTERFACE_LINK_LIBRARIES "${files}")
  set(${name}_LINK_LIBRARIES ${files} PARENT_SCOPE)
endfunction()
