# The kinds of target that the folders are made of.

# A static library of every .cpp below the current folder, apart from main.cpp.
function(waybill_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$|/node_modules/")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC "${PROJECT_SOURCE_DIR}")
endfunction()

# A program of the current folder's main.cpp and its library.
function(waybill_program name library)
  add_executable(${name} main.cpp)
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

# A target that installs the current folder's npm packages, and makes OUTPUT with its `build` script.
function(waybill_npm_build name)
  cmake_parse_arguments(PARSE_ARGV 1 build "" OUTPUT "ARGUMENTS;DEPENDS")
  set(installed "${CMAKE_CURRENT_SOURCE_DIR}/node_modules/.package-lock.json")
  add_custom_command(
    OUTPUT "${installed}"
    COMMAND npm ci --loglevel=error
    DEPENDS package.json package-lock.json
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Installing the packages of ${name}"
    VERBATIM)
  add_custom_command(
    OUTPUT "${build_OUTPUT}"
    COMMAND npm run --silent build -- ${build_ARGUMENTS}
    DEPENDS "${installed}" ${build_DEPENDS}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Building ${name}"
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS "${build_OUTPUT}")
endfunction()

# Compiles the files that match `pattern` into `target`, sorted by name, as
# `std::span<const waybill::EmbeddedFile> <function>()`. The function's name includes its namespace.
function(waybill_embed target function pattern)
  file(GLOB files CONFIGURE_DEPENDS "${pattern}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(path IN LISTS files)
    get_filename_component(stem "${path}" NAME_WLE)
    file(READ "${path}" text)
    string(APPEND entries "    {\"${stem}\", R\"waybill_embed(${text})waybill_embed\"},\n")
  endforeach()
  string(REGEX MATCH "^(.*)::([^:]+)$" _ "${function}")
  set(space "${CMAKE_MATCH_1}")
  set(name "${CMAKE_MATCH_2}")
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.cpp.in" "${output}" @ONLY)
  target_sources(${target} PRIVATE "${output}")
endfunction()
