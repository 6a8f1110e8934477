#pragma once

#include <functional>

#include "cloud/ledger/audit_report.hpp"
#include "edge/buffer/buffer.hpp"

namespace waybill::promises {

inline constexpr const char* gateway_name = "van";

/// Throws `complaint` unless all is well. Unlike an assertion of the framework it costs nothing.
void expect(bool is_well, const char* complaint);

/// What `unpack` does with `waybill.raw`, by the stage's own code, and the ledger that it keeps.
struct Unpacker {
  /// Gets each reading that would be stored, repeats included.
  std::function<void(const Reading&)> store;
  /// Gets each that becomes a dead letter.
  std::function<void(const Reading&)> refuse = [](const Reading&) {
    expect(false, "a reading became a dead letter");
  };
  cloud::Ledger ledger;

  void take(std::string_view message, Time received_at);
  /// Ships all that the buffer holds, over a perfect link.
  void drain(edge::Buffer& buffer, Time now);
  cloud::AuditReport audit() const { return cloud::audit_ledger(ledger, {}); }
};

}  // namespace waybill::promises
