waybill_library(waybill_sim)
target_link_libraries(waybill_sim PUBLIC waybill_shared)
waybill_program(waybill-sim waybill_sim)
