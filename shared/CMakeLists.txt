find_package(Boost 1.81 REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)
find_program(FLATC flatc REQUIRED)

file(GLOB schemas CONFIGURE_DEPENDS wire/*.fbs)
set(generated "${PROJECT_BINARY_DIR}/generated")
list(TRANSFORM schemas REPLACE "^.*/(.*)\\.fbs$" "${generated}/\\1_generated.h" OUTPUT_VARIABLE headers)
add_custom_command(
  OUTPUT ${headers}
  COMMAND "${FLATC}" --cpp --scoped-enums -o "${generated}" ${schemas}
  DEPENDS ${schemas})

waybill_library(waybill_shared)
waybill_embed(waybill_shared waybill::formats::shipped_mappings formats/mappings/*.toml)
target_sources(waybill_shared PRIVATE ${headers})
target_include_directories(waybill_shared SYSTEM PUBLIC "${generated}")
# net/http_client.cpp loads the library itself, when it is first needed.
target_include_directories(waybill_shared SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
set_source_files_properties(runtime/command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS WAYBILL_VERSION="${PROJECT_VERSION}")
target_link_libraries(waybill_shared
  PUBLIC fmt::fmt simdjson::simdjson Boost::headers OpenSSL::Crypto Threads::Threads
  PRIVATE ${CMAKE_DL_LIBS} OpenSSL::SSL spdlog::spdlog tomlplusplus::tomlplusplus
          cctz paho-mqttpp3 paho-mqtt3as prometheus-cpp-core z zip zstd)
