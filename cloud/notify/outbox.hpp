#pragma once

#include <string>

#include "cloud/storage/postgres.hpp"

namespace waybill::cloud {

/// An alert about something other than a vehicle. All of its members pass `is_text`.
struct NewAlert {
  std::string type;            ///< What channels choose by, such as `quality_check`.
  std::string subject;         ///< What it is about, such as a gateway or a check.
  std::string key;             ///< Tells this occurrence from others of its type and subject.
  std::string summary;         ///< One sentence for a person.
  std::string details = "{}";  ///< A JSON object.
};

/// Puts it in the outbox, in the caller's transaction if there is one. A repeat does nothing.
/// From SQL, this is `SELECT raise_alert(type, subject, key, summary, details)`.
inline void raise_alert(pg::Connection& db, const NewAlert& alert) {
  db.execute("SELECT raise_alert($1, $2, $3, $4, $5)",
             {alert.type, alert.subject, alert.key, alert.summary, alert.details});
}

}  // namespace waybill::cloud
