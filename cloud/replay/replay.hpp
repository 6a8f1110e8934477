#pragma once

#include "cloud/archive/object_store.hpp"
#include "cloud/archive/scope.hpp"
#include "cloud/settings/settings.hpp"
#include "cloud/storage/postgres.hpp"

namespace waybill::cloud {

struct ReplayPlan {
  Scope scope;
  std::filesystem::path mapping;
  bool replace = false;

  bool corrects() const { return replace || !mapping.empty(); }
};

/// Puts the shipments in scope through the pipeline again, then the corrections made of them, and
/// returns once their rows are in Postgres. A plan that corrects makes new corrections instead.
/// It logs its progress, prints its totals, and returns whether every object was sound.
bool replay_archive(const Settings& settings, const ReplayPlan& plan, ObjectStore& store,
                    pg::Connection& db);

}  // namespace waybill::cloud
