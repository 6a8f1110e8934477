#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shared/model/time.hpp"

namespace waybill::cloud {

/// An alert on its way to one channel.
struct Alert {
  std::string key;  ///< Of this alert on this channel.
  std::string id;   ///< The same on every channel; for an event, the event's.
  std::string type;
  std::string vehicle_id;  ///< Empty if it is about none, like the next.
  std::string subject;
  std::string summary;
  Time happened_at{};
  Time raised_at{};  ///< The first moment at which it could have been known.
  std::optional<double> latitude;
  std::optional<double> longitude;
  std::string details = "{}";
};

/// One alert, or a digest of several. It reads the same at every attempt.
struct Message {
  std::string key;
  Time composed_at{};
  std::vector<Alert> alerts;  ///< Never empty.
};

/// For a person: a line for an alert, a few for a digest.
std::string plain_text(const Message& message);
std::string webhook_body(const Message& message);
std::string slack_body(const Message& message);

/// The value of the header `Waybill-Signature`.
std::string signature(std::string_view secret, std::string_view body, Time now);

}  // namespace waybill::cloud
