# The dashboard's static files, which the api stage serves from share/waybill/dashboard.
set(output "${PROJECT_BINARY_DIR}/share/waybill/dashboard")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/* public/* build-steps/*)

waybill_npm_build(dashboard
  OUTPUT "${output}/index.html"
  ARGUMENTS --outDir "${output}" --emptyOutDir --logLevel warn
  DEPENDS ${sources} index.html tsconfig.json vite.config.ts)
install(DIRECTORY "${output}" DESTINATION share/waybill COMPONENT waybill)
