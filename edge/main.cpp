#include "edge/commands.hpp"

int main(int argc, char** argv) {
  return waybill::run_program(
      "waybill-edge", "The Waybill agent: takes vehicle data in, keeps it on disk and ships it",
      argc, argv, waybill::edge::define_commands);
}
