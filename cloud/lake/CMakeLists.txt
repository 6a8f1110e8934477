# What `waybill lake build` runs, in share/waybill/lake.
set(output "${PROJECT_BINARY_DIR}/share/waybill/lake")
set(stamp "${CMAKE_CURRENT_BINARY_DIR}/copied")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
     waybill_lake/*.py dbt/*.sql dbt/*.yml schedule/*.py schedule/waybill-lake.*)

add_custom_command(
  OUTPUT "${stamp}"
  COMMAND rm -rf "${output}"
  COMMAND mkdir -p "${output}"
  COMMAND cp --parents requirements.txt ${sources} "${output}"
  COMMAND touch "${stamp}"
  DEPENDS requirements.txt ${sources}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMENT "Copying the lake's project"
  VERBATIM)
add_custom_target(lake DEPENDS "${stamp}")
add_dependencies(waybill lake)

install(DIRECTORY "${output}" DESTINATION share/waybill COMPONENT waybill)
