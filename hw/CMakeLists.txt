add_library(airsum_radio INTERFACE)
airsum_export_headers(airsum_radio INTERFACE radio.hpp radio_session.hpp ris_driver.hpp)
target_link_libraries(airsum_radio INTERFACE airsum_core)

airsum_layer(driver_registry FILES driver_registry.* drivers.inc */driver.* PUBLIC airsum_radio)
airsum_layer(streaming FILES streaming/* PUBLIC airsum_radio)
airsum_layer(ris FILES ris/* PUBLIC airsum_radio)
airsum_layer(simulated FILES simulated/* PUBLIC airsum_emulator airsum_radio)
airsum_layer(software_fading FILES software_fading/* PUBLIC airsum_emulator airsum_radio)

# A directory that builds a module has its own CMakeLists.txt.
file(GLOB module_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(module_list ${module_lists})
  cmake_path(GET module_list PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()
