#pragma once

#include "cloud/storage/kafka.hpp"
#include "cloud/storage/postgres.hpp"
#include "cloud/storage/topics.hpp"

// How a command waits for a stage.
namespace waybill::cloud {

/// Where each partition of the topics ends now. Those that hold nothing are left out.
kafka::Positions ends_of(kafka::Admin& admin, const std::vector<std::string>& topics);

/// Returns once the stage has committed all before those positions, calling `meanwhile` as it
/// waits. Throws std::runtime_error if the stage gets no further for a minute.
void wait_for_stage(pg::Connection& db, const std::string& stage, const kafka::Positions& ends,
                    const std::function<void()>& meanwhile = {});

}  // namespace waybill::cloud
