#include "cloud/api/actions.hpp"

namespace waybill::cloud::api {

std::span<const Action> actions() {
  return {};
}

}  // namespace waybill::cloud::api
