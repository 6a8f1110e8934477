# The GraphQL service, as the one file that `waybill graphql` gives to Node.
set(output "${PROJECT_BINARY_DIR}/share/waybill/graphql")
set(installed "${CMAKE_CURRENT_SOURCE_DIR}/node_modules/.package-lock.json")
file(GLOB sources CONFIGURE_DEPENDS src/*)

add_custom_command(
  OUTPUT "${installed}"
  COMMAND npm ci --loglevel=error
  DEPENDS package.json package-lock.json
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMENT "Installing the GraphQL service's packages"
  VERBATIM)
add_custom_command(
  OUTPUT "${output}/server.cjs"
  COMMAND npm run --silent build -- "${output}"
  DEPENDS "${installed}" ${sources} build.js
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMENT "Bundling the GraphQL service"
  VERBATIM)
add_custom_target(graphql ALL DEPENDS "${output}/server.cjs")

install(DIRECTORY "${output}" DESTINATION share/waybill COMPONENT waybill)
