#pragma once

#include <filesystem>
#include <span>

#include "cloud/enrolment/roster.hpp"
#include "cloud/settings/settings.hpp"

namespace waybill::cloud {

struct Applicant {
  Permit permit;
  std::filesystem::path folder;  ///< For its key, its certificates and its `edge.toml`.
};

/// Enrols all of them or none. Throws ConfigError for a name that was ever enrolled, or a folder
/// that holds a gateway's files.
void enrol(const Settings& settings, std::span<const Applicant> applicants);

}  // namespace waybill::cloud
