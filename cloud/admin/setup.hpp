#pragma once

#include "cloud/settings/settings.hpp"

namespace waybill::cloud {

// Each can be repeated. They throw ConfigError for what would break the promise of delivery, and
// pg::Error or kafka::Error for a server that is away.

/// Applies the migrations, and stores the settings that the views use.
void set_up_database(const Settings& settings);
/// Creates the topics, or brings them into line with the settings. It never shrinks one.
void set_up_topics(const KafkaSettings& settings);

inline void set_up(const Settings& settings) {
  set_up_database(settings);
  set_up_topics(settings.kafka);
}

void define_setup(Command program);

}  // namespace waybill::cloud
