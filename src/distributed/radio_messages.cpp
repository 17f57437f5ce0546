#include "distributed/radio_messages.hpp"

#include "distributed/message_envelope.hpp"
#include "phy/numerology.hpp"

namespace airsum {
namespace hw {

static void serialize(Archive& archive, RadioStatus& status) {
  archive(status.node_id, status.serial, status.frequency_hz, status.max_tx_gain_db,
          status.delay_ticks, status.min_lead_ticks);
  archive.require_range("RadioStatus.node_id", status.node_id, 1, phy::kMaxDevices);
  archive.require_range("RadioStatus.max_tx_gain_db", status.max_tx_gain_db, 0.0, 1e3);
  archive.require_range("RadioStatus.min_lead_ticks", status.min_lead_ticks, 0, INT32_MAX);
}

}  // namespace hw

namespace distributed {

static void require_tick(const Archive& archive, std::string_view field, Tick tick) {
  archive.require_range(field, tick, -(Tick{1} << 61), Tick{1} << 61);
}

static void serialize(Archive& archive, RadioOffer& offer) {
  archive(offer.settings, offer.statuses);
}

static void serialize(Archive& archive, RadioResponse& response) {
  archive(response.time_ticks, response.rx_gain_db, response.fault.kind, response.fault.tick,
          response.samples);
  require_tick(archive, "RadioResponse.time_ticks", response.time_ticks);
  require_tick(archive, "RadioResponse.fault.tick", response.fault.tick);
  archive.require_finite("RadioResponse.rx_gain_db", response.rx_gain_db);
  archive.require_range("RadioResponse.fault.kind", std::to_underlying(response.fault.kind), 0,
                        std::to_underlying(hw::Fault::driver_error));
}

static void serialize(Archive& archive, RadioRequest& request) {
  archive(request.node_id, request.operation, request.tick, request.capture_count,
          request.rx_gain_db, request.is_continued, request.samples);
  archive.require_range("RadioRequest.operation", std::to_underlying(request.operation), 0,
                        std::to_underlying(RadioOperation::set_gain));
  require_tick(archive, "RadioRequest.tick", request.tick);
  archive.require_range("RadioRequest.capture_count", request.capture_count, 0,
                        kMaxRemoteSampleCount);
  archive.require_finite("RadioRequest.rx_gain_db", request.rx_gain_db);
  archive.require(request.samples.size() % 2 == 0, "RadioRequest.samples has an odd length");
}

static void serialize(Archive& archive, RadioReject& rejection) { archive(rejection.reason); }
static void serialize(Archive& archive, RadioRelease& release) { archive(release.result); }

std::string encode_radio_message(RadioHostMessage message) {
  return write_message(kRadioMagic, message);
}

std::string encode_radio_message(RadioControllerMessage message) {
  return write_message(kRadioMagic, message);
}

RadioHostMessage decode_radio_host_message(std::string_view bytes) {
  return read_message<RadioHostMessage>(kRadioMagic, bytes);
}

RadioControllerMessage decode_radio_controller_message(std::string_view bytes) {
  return read_message<RadioControllerMessage>(kRadioMagic, bytes);
}

}  // namespace distributed
}  // namespace airsum
