# The GraphQL service, as the one file that `waybill graphql` gives to Node.
set(output "${PROJECT_BINARY_DIR}/share/waybill/graphql")
file(GLOB sources CONFIGURE_DEPENDS src/*)

waybill_npm_build(graphql
  OUTPUT "${output}/server.cjs"
  ARGUMENTS "${output}"
  DEPENDS ${sources} build.js)
install(DIRECTORY "${output}" DESTINATION share/waybill COMPONENT waybill)
