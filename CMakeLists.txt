cmake_minimum_required(VERSION 3.25)
project(waybill VERSION 0.1.0 LANGUAGES C CXX)

option(WAYBILL_CLOUD "Build the cloud side and the simulator as well as the agent" ON)
option(WAYBILL_TESTS "Build the tests and benchmarks" ON)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/toolchains/cmake")
include(Compiler)
include(Targets)

add_subdirectory(shared)
add_subdirectory(edge)
if(WAYBILL_CLOUD)
  add_subdirectory(cloud)
  add_subdirectory(sim)
endif()
if(WAYBILL_TESTS)
  add_subdirectory(tests)
endif()
