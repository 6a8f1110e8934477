# The dashboard's static files, which the api stage serves from share/waybill/dashboard.
set(output "${PROJECT_BINARY_DIR}/share/waybill/dashboard")
set(installed "${CMAKE_CURRENT_SOURCE_DIR}/node_modules/.package-lock.json")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/* public/* build-steps/*)

add_custom_command(
  OUTPUT "${installed}"
  COMMAND npm ci --loglevel=error
  DEPENDS package.json package-lock.json
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMENT "Installing the dashboard's packages"
  VERBATIM)
add_custom_command(
  OUTPUT "${output}/index.html"
  COMMAND npm run --silent build -- --outDir "${output}" --emptyOutDir --logLevel warn
  DEPENDS "${installed}" ${sources} index.html tsconfig.json vite.config.ts
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMENT "Building the dashboard"
  VERBATIM)
add_custom_target(dashboard ALL DEPENDS "${output}/index.html")

install(DIRECTORY "${output}" DESTINATION share/waybill COMPONENT waybill)
