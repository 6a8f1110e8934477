#include "cloud/archive/scope.hpp"

#include "shared/model/text.hpp"
#include "shared/runtime/config_error.hpp"

namespace waybill::cloud {

bool Scope::covers(const Provenance& provenance) const {
  return provenance.received_at >= from.value_or(Time::min()) &&
         provenance.received_at < to.value_or(Time::max()) &&
         matches_glob(gateway, provenance.gateway);
}

bool Scope::covers_source(std::string_view name) const {
  return matches_glob(source, name);
}

void Scope::check() const {
  if (from && to && *from >= *to) throw ConfigError("--from must be before --to");
}

void add_time_options(Command command, Scope& scope) {
  command.option("--from", scope.from, "Only what reached the cloud at or after this time");
  command.option("--to", scope.to, "Only what reached the cloud before this time");
}

void add_sender_options(Command command, Scope& scope) {
  command.option("--gateway", scope.gateway, "Only the gateways that match this glob");
  command.option("--source", scope.source, "Only the sources that match this glob");
}

}  // namespace waybill::cloud
