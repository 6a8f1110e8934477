#pragma once

#include <span>

#include "cloud/unpack/routing.hpp"

// A correction is what a replay made of a source's data, where that differs from the first pass.
// The archive keeps it, so that a later replay from nothing ends with the same rows. It is a
// shipment of one screened parcel, with a header for each dead letter that it mends.
namespace waybill::cloud {

/// Publishes on `waybill.corrections`, in as many records as it takes. `mended` holds identities.
void publish_correction(Batch batch, const Provenance& provenance,
                        std::span<const std::string> mended, const Publish& publish);

std::vector<std::string> letters_mended_by(const kafka::Message& correction);

}  // namespace waybill::cloud
