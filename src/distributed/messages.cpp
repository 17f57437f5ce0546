#include "distributed/messages.hpp"

namespace airsum {
namespace protocol {

static void serialize(Archive& archive, DeviceTxStats& stats) {
  archive(stats.payload_energy, stats.signalling_energy, stats.gain, stats.amplitude);
}

}  // namespace protocol

namespace distributed {

static void serialize(Archive& archive, JoinRequest& request) {
  auto& [settings, model_size, sample_count, frequency_hz, checksums] = request.parameters;
  archive(request.device_id, settings, model_size, sample_count, frequency_hz, checksums);
}

static void serialize(Archive& archive, GradientReady& ready) {
  archive(ready.sequence_number, ready.is_finite, ready.gradient);
}

static void serialize(Archive& archive, ReportMessage& report) {
  archive(report.report, report.tx_stats);
}

static void serialize(Archive& archive, JoinReject& rejection) {
  archive(rejection.reason, rejection.is_final);
}

static void serialize(Archive& archive, ModelMessage& model) {
  archive(model.sequence_number, static_cast<protocol::ModelMessage&>(model));
}

std::string encode_message(ClientMessage message) { return write_message(kTrialMagic, message); }
std::string encode_message(ServerMessage message) { return write_message(kTrialMagic, message); }
ClientMessage decode_client_message(std::string_view bytes) {
  return read_message<ClientMessage>(kTrialMagic, bytes);
}
ServerMessage decode_server_message(std::string_view bytes) {
  return read_message<ServerMessage>(kTrialMagic, bytes);
}

}  // namespace distributed
}  // namespace airsum
