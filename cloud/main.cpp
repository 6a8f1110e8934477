#include "cloud/commands.hpp"

#ifdef WAYBILL_MIMALLOC
#include <mimalloc.h>
#endif

int main(int argc, char** argv) {
#ifdef WAYBILL_MIMALLOC
  // In milliseconds. What one turn of a stage frees, the next would have to fault in again.
  mi_option_set_default(mi_option_decommit_delay, 2'000);
#endif
  return waybill::run_program("waybill", "The cloud side of Waybill", argc, argv,
                              waybill::cloud::define_commands);
}
