#include "sim/commands.hpp"

int main(int argc, char** argv) {
  return waybill::run_program("waybill-sim", "Simulated fleets, feeds and links for Waybill", argc,
                              argv, waybill::sim::define_commands);
}
