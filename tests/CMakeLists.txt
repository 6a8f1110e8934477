add_library(waybill_test_main STATIC unit/main.cpp)
target_link_libraries(waybill_test_main PUBLIC rapidcheck)
target_compile_options(waybill_test_main PUBLIC -O0 -U_FORTIFY_SOURCE)
target_compile_definitions(waybill_test_main PUBLIC CATCH_CONFIG_FAST_COMPILE)
set_source_files_properties(unit/cloud/archive_test.cpp PROPERTIES
  COMPILE_DEFINITIONS WAYBILL_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

# One test program per folder of unit/, linked against that part alone: test-shared, test-edge, ...
foreach(part shared edge cloud)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/${part}/*.cpp)
  if(TARGET waybill_${part})
    add_executable(test-${part} ${sources})
    target_link_libraries(test-${part} PRIVATE waybill_test_main waybill_${part})
    set_target_properties(test-${part} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
    # In a cross build CMake puts the emulator before the command.
    add_custom_target(run-test-${part} COMMAND test-${part} USES_TERMINAL)
  endif()
endforeach()

# The promises span the edge and the cloud. Their rigs run many times over, so they are optimised.
if(WAYBILL_CLOUD)
  file(GLOB sources CONFIGURE_DEPENDS unit/promises/*.cpp)
  add_executable(test-promises ${sources})
  target_link_libraries(test-promises PRIVATE waybill_test_main waybill_edge waybill_cloud waybill_sim sqlite3)
  set_target_properties(test-promises PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O2)
endif()

# One program per file of bench/, built on request: `ninja benchmarks`.
add_custom_target(benchmarks)
file(GLOB sources CONFIGURE_DEPENDS bench/*.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  if(WAYBILL_CLOUD)
    add_executable(bench-${name} EXCLUDE_FROM_ALL "${source}")
    target_link_libraries(bench-${name} PRIVATE waybill_edge waybill_cloud waybill_sim)
    set_target_properties(bench-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
    add_dependencies(benchmarks bench-${name})
  endif()
endforeach()

add_subdirectory(fuzz)

if(WAYBILL_CLOUD)
  add_library(waybill_tsan_shims OBJECT tsan/c11_threads.cpp tsan/paho_commands.cpp)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
    foreach(program waybill waybill-edge test-shared)
      target_sources(${program} PRIVATE $<TARGET_OBJECTS:waybill_tsan_shims>)
    endforeach()
  endif()
endif()
