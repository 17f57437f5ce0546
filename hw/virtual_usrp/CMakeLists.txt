airsum_layer(shared_channel FILES emulator_config.hpp radio_profile.* shared_*
  PUBLIC airsum_emulator)

airsum_module(virtual uhd-modules
  FILES board.* converter_filters.* device.* fault_injector.* module.cpp *streamer*
        virtual_rf_chain.*
  PRIVATE airsum_shared_channel uhd::uhd)
