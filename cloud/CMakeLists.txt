find_package(PostgreSQL REQUIRED)

waybill_library(waybill_cloud)
waybill_embed(waybill_cloud waybill::cloud::migration_files migrations/*.sql)
target_link_libraries(waybill_cloud PUBLIC waybill_shared PRIVATE PostgreSQL::PostgreSQL rdkafka)
waybill_program(waybill waybill_cloud)
# librdkafka's threads free what ours allocate, record by record, which glibc's malloc does slowly.
if(NOT CMAKE_BUILD_TYPE STREQUAL "Sanitized")
  target_link_libraries(waybill PRIVATE mimalloc)
  target_compile_definitions(waybill PRIVATE WAYBILL_MIMALLOC)
endif()
add_subdirectory(dashboard)
add_subdirectory(graphql)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docker/monitoring" DESTINATION share/waybill
        COMPONENT waybill PATTERN "*.test.yml" EXCLUDE)
add_subdirectory(lake)
