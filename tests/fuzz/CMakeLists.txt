# Every build compiles the fuzz targets, so that they keep up with the code. Only the preset `fuzz`
# links them, since libFuzzer comes with Clang.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(waybill_fuzz_targets OBJECT ${sources})
target_link_libraries(waybill_fuzz_targets PRIVATE waybill_shared)

if(WAYBILL_FUZZ)
  # No parser needs these, and they are the slowest to instrument.
  set(shared "${PROJECT_SOURCE_DIR}/shared")
  file(GLOB unused "${shared}/net/*.cpp" "${shared}/runtime/command_line.cpp"
       "${shared}/runtime/event_loop.cpp" "${shared}/runtime/metrics.cpp")
  set_source_files_properties(${unused} TARGET_DIRECTORY waybill_shared PROPERTIES HEADER_FILE_ONLY ON)

  add_executable(waybill-fuzz "${PROJECT_SOURCE_DIR}/cloud/geofences/geojson.cpp")
  target_link_libraries(waybill-fuzz PRIVATE waybill_fuzz_targets waybill_shared)
  target_link_options(waybill-fuzz PRIVATE -fsanitize=fuzzer)
endif()
