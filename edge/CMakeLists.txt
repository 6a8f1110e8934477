find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)

waybill_library(waybill_edge)
target_link_libraries(waybill_edge PUBLIC waybill_shared PRIVATE SQLite::SQLite3 ZLIB::ZLIB)
waybill_program(waybill-edge waybill_edge)
