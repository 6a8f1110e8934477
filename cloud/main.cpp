#include "cloud/commands.hpp"

int main(int argc, char** argv) {
  return waybill::run_program("waybill", "The cloud side of Waybill", argc, argv,
                              waybill::cloud::define_commands);
}
