airsum_layer(calibration
  FILES *
  PUBLIC airsum_io airsum_protocol
  PRIVATE nlohmann_json::nlohmann_json)
