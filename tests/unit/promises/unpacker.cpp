#include "tests/unit/promises/unpacker.hpp"

#include "cloud/unpack/routing.hpp"
#include "shared/wire/dead_letter.hpp"
#include "shared/wire/parcel.hpp"
#include "shared/wire/telemetry.hpp"

namespace waybill::promises {
namespace {

template <class T>
T opened(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

}  // namespace

void expect(bool is_well, const char* complaint) {
  if (!is_well) throw std::runtime_error(complaint);
}

void Unpacker::take(std::string_view message, Time received_at) {
  static const cloud::Enrolment enrolment{.known = true, .vehicles = {"*"}};
  const cloud::Provenance provenance{gateway_name, received_at};
  const cloud::Publish publish = [this](const cloud::kafka::Outgoing& record) {
    if (std::string_view(record.topic) == cloud::topics::telemetry) {
      for (const Reading& reading : opened(wire::decode_telemetry(record.value)).readings) {
        store(reading);
      }
      return;
    }
    const wire::DeadLetter letter = opened(wire::decode_dead_letter(record.value));
    expect(letter.kind == wire::DeadLetter::Kind::record, letter.reason.c_str());
    const wire::Shipment alone = opened(wire::decode_shipment(letter.shipment));
    refuse(opened(wire::unpack(alone.parcels.at(0))).records.readings.at(0));
  };
  cloud::Tally tally;
  cloud::Dispatch dispatch(publish);
  cloud::unpack_shipment(opened(wire::decode_shipment(message)),
                         {provenance, enrolment, publish, tally}, dispatch, ledger);
  dispatch.flush();
}

void Unpacker::drain(edge::Buffer& buffer, Time now) {
  for (int turn = 0; buffer.totals().parcels > 0 || buffer.has_news(); ++turn) {
    expect(turn < 10'000, "the buffer does not drain");
    const edge::Cargo cargo = buffer.cargo(512 << 10);
    take(wire::encode(cargo.shipment), now);
    buffer.release(cargo.cover);
  }
}

}  // namespace waybill::promises
