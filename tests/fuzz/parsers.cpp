// libFuzzer entry point for each parser. AIRSUM_PARSER selects the parser, which runs in a
// temporary directory. The only allowed failure is an exception that describes the invalid input.

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <thread>

#include "calibration/calibration.hpp"
#include "config/channel_files.hpp"
#include "config/toml.hpp"
#include "core/checksum.hpp"
#include "core/error.hpp"
#include "distributed/messages.hpp"
#include "hw/ris/serial_panel.hpp"
#include "io/npy.hpp"
#include "learning/cifar.hpp"
#include "learning/idx.hpp"
#include "learning/table/encoder.hpp"
#include "protocol/feedback/grant.hpp"
#include "protocol/in_band/frames.hpp"
#include "records/checkpoint.hpp"
#include "records/replay.hpp"
#include "report/report.hpp"

namespace airsum::fuzz {
namespace {

namespace fs = std::filesystem;

fs::path write_input_file(const char* name, std::string_view bytes) {
  io::File::create(name).append(bytes);
  return name;
}

/// The first 16 bytes are the label file, and the remaining bytes are the image file.
void fuzz_idx(std::string_view bytes) {
  const std::size_t label_size = std::min<std::size_t>(16, bytes.size());
  for (const std::string split_name : {"train", "t10k"}) {
    write_input_file((split_name + "-labels-idx1-ubyte").c_str(), bytes.substr(0, label_size));
    write_input_file((split_name + "-images-idx3-ubyte").c_str(), bytes.substr(label_size));
  }
  learning::read_idx_directory(".");
}

void fuzz_cifar(std::string_view bytes) {
  write_input_file("data_batch_1.bin", bytes);
  write_input_file("test_batch.bin", bytes);
  learning::read_cifar_directory(".");
}

/// A null byte separates the metadata from the samples.
fs::path write_sigmf_files(std::string_view bytes) {
  const std::size_t separator = std::min(bytes.find('\0'), bytes.size());
  write_input_file("x.sigmf-data", bytes.substr(std::min(separator + 1, bytes.size())));
  return write_input_file("x.sigmf-meta", bytes.substr(0, separator));
}

void fuzz_recording(std::string_view bytes) {
  const fs::path path = write_sigmf_files(bytes);
  const records::Recording recording = records::read_recording(path);
  Buffer<float> mean;
  if (recording.aggregate) records::replay_round(path, recording, mean);
}

void fuzz_interference(std::string_view bytes) {
  config::Settings settings;
  settings.channel.interference.kind = emulator::InterferenceKind::recording;
  settings.interference_path = write_sigmf_files(bytes);
  config::load_interference(settings);
}

void fuzz_trace(std::string_view bytes) {
  config::Settings settings;
  settings.devices = 2;
  settings.trace.path = write_input_file("x.npy", bytes);
  settings.trace.delays_ns = {0, 100};
  config::load_channel_trace(settings);
}

void fuzz_packets(std::string_view bytes) {
  phy::Packet packet{};
  std::copy_n(bytes.begin(), std::min(bytes.size(), packet.size()), packet.begin());
  protocol::unpack_header(packet);
  protocol::unpack_response(packet, protocol::PollType::status);
  protocol::unpack_response(packet, protocol::PollType::report);
  protocol::unpack_metric(packet, DeviceId(1));
  if (const auto grant = protocol::Grant::from_packet(packet, {}))
    static_cast<void>(grant->get_level());
  std::vector<protocol::AddressedCommand> commands;
  Archive archive(bytes);
  archive(commands);
}

/// Prepends the 6-byte magic and version prefix, which the fuzzer is unlikely to generate.
void fuzz_backhaul(std::string_view bytes) {
  if (bytes.empty()) return;
  const std::string message =
      distributed::encode_message(distributed::Ping()).substr(0, 6) + std::string(bytes.substr(1));
  const std::string reencoded =
      bytes.front() % 2 == 0
          ? distributed::encode_message(distributed::decode_client_message(message))
          : distributed::encode_message(distributed::decode_server_message(message));
  if (reencoded.size() > message.size()) std::abort();
}

/// The first byte selects the checkpoint format.
void fuzz_checkpoint(std::string_view bytes) {
  if (bytes.empty()) return;
  const auto format = static_cast<unsigned char>(bytes.front());
  bytes.remove_prefix(1);
  const std::array<std::uint32_t, 2> header{format, compute_crc32(bytes)};
  io::write_file(records::kCheckpointFileName,
                 {"airsum checkpoint\n", io::as_byte_view<std::uint32_t>(header), bytes});
  records::summarise_trials(records::read_checkpoint(".").ended_trials);
}

/// Sends `bytes` through a pseudo-terminal as the response to the driver's first request.
void fuzz_panel(std::string_view bytes) {
  const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  ::unlockpt(terminal);
  const std::shared_ptr<void> closer(nullptr, [&](void* /*none*/) { ::close(terminal); });
  const std::jthread firmware([&] {
    pollfd request{terminal, POLLIN, 0};
    if (::poll(&request, 1, 1000) > 0 && ::write(terminal, bytes.data(), bytes.size()) < 0)
      std::abort();
  });
  const std::unique_ptr panel = hw::open_serial_panel(::ptsname(terminal), 0.002);
  panel->set_pattern(hw::kPanelShape.make_default_pattern());
  panel->verify_pattern();
}

/// The first byte selects a file in a copy of a fixture directory, and the remaining bytes replace
/// its contents.
void fuzz_run_directory(std::string_view bytes) {
  constexpr std::array kFiles{"run-format-1/rounds.csv",    "run-format-1/devices-sampled.csv",
                              "run-format-1/snapshot.json", "run-format-1/summary.json",
                              "sweep-format-1/results.csv", "sweep-format-1/curves.csv"};
  if (bytes.empty()) return;
  const fs::path path = kFiles.at(static_cast<unsigned char>(bytes.front()) % kFiles.size());
  const std::string original = io::read_file(path, 1 << 20);
  const std::shared_ptr<void> restorer(
      nullptr, [&](void* /*none*/) { write_input_file(path.c_str(), original); });
  report::render_json(
      report::build_page(write_input_file(path.c_str(), bytes.substr(1)).parent_path()));
}

void run_parser(const std::string& name, std::string_view bytes) {
  static const std::map<std::string, void (*)(std::string_view)> parsers{
      {"npy",
       [](auto input) {
         io::read_npy(write_input_file("x.npy", input), {64, config::kMaxValues});
       }},
      {"table",
       [](auto input) {
         split_table(learning::read_table(write_input_file("x.csv", input), {},
                                          learning::LabelType::category),
                     Seed(1));
       }},
      {"calibration",
       [](auto input) { calibration::read_calibration(write_input_file("x.json", input), {}); }},
      {"settings",
       [](auto input) { config::load_resolved_settings(write_input_file("x.toml", input), {}); }},
      {"recording", fuzz_recording},
      {"interference", fuzz_interference},
      {"trace", fuzz_trace},
      {"idx", fuzz_idx},
      {"cifar", fuzz_cifar},
      {"packets", fuzz_packets},
      {"backhaul", fuzz_backhaul},
      {"checkpoint", fuzz_checkpoint},
      {"panel", fuzz_panel},
      {"directory", fuzz_run_directory}};
  try {
    parsers.at(name)(bytes);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
  } catch (const FormatError&) {
    if (name != "packets" && name != "backhaul") throw;
  } catch (const RunError&) {
    if (name != "panel") throw;
  }
}

}  // namespace
}  // namespace airsum::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const char* name = std::getenv("AIRSUM_PARSER");
  airsum::fuzz::run_parser(name != nullptr ? name : "npy",
                           {reinterpret_cast<const char*>(data), size});
  return 0;
}
