# What `cmake --install` copies. Each component is a Debian package.

# A program, with a man page made from its --help if this machine can run it.
function(waybill_install_program name component)
  install(TARGETS ${name} COMPONENT ${component})
  if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    return()
  endif()
  set(page "${PROJECT_BINARY_DIR}/man/${name}.1")
  set(command "${PROJECT_SOURCE_DIR}/toolchains/man-page.sh" ${CMAKE_CROSSCOMPILING_EMULATOR})
  # Made now, so that an installation by root can overwrite it without coming to own it.
  file(WRITE "${page}" "")
  install(CODE "
    set(command [[${command};$<TARGET_FILE:${name}>]])
    execute_process(COMMAND \${command} OUTPUT_FILE [[${page}]] COMMAND_ERROR_IS_FATAL ANY)"
    COMPONENT ${component})
  install(FILES "${page}" DESTINATION share/man/man1 COMPONENT ${component})
endfunction()

waybill_install_program(waybill-edge waybill-edge)
install(DIRECTORY shared/formats/mappings DESTINATION share/waybill-edge COMPONENT waybill-edge)
install(DIRECTORY edge/examples DESTINATION share/doc/waybill-edge COMPONENT waybill-edge)
install(DIRECTORY docs/ DESTINATION share/doc/waybill-edge COMPONENT waybill-edge)

if(WAYBILL_CLOUD)
  waybill_install_program(waybill waybill)
  waybill_install_program(waybill-sim waybill)
  install(CODE "
    file(GLOB jars [[${PROJECT_BINARY_DIR}/share/waybill/kafka/*.jar]])
    if(NOT jars)
      message(FATAL_ERROR [[Kafka's jars are missing: run `make setup`]])
    endif()
    file(INSTALL \${jars} DESTINATION \"\${CMAKE_INSTALL_PREFIX}/share/waybill/kafka\")"
    COMPONENT waybill)
  install(DIRECTORY docs/ DESTINATION share/doc/waybill COMPONENT waybill)
  install(FILES docker/waybill.toml DESTINATION share/doc/waybill/examples COMPONENT waybill)
endif()
