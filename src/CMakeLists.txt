airsum_layer(core
  FILES core/* core/threading/*
  PUBLIC Boost::headers Threads::Threads
  PRIVATE TBB::tbb ZLIB::ZLIB ${CMAKE_DL_LIBS})
set_source_files_properties(core/normal_pairs.cpp PROPERTIES COMPILE_OPTIONS -ffast-math)

airsum_layer(dsp FILES dsp/* PUBLIC airsum_core PRIVATE PkgConfig::FFTW)
airsum_layer(io FILES io/* PUBLIC airsum_core PRIVATE csv::csv nlohmann_json::nlohmann_json)
airsum_layer(control FILES control/* control/schemes/* PUBLIC airsum_core)
airsum_layer(emulator FILES emulator/* emulator/interference/* PUBLIC airsum_dsp)

airsum_layer(phy
  FILES phy/* phy/*/*
  PUBLIC airsum_dsp airsum_radio
  PRIVATE Eigen3::Eigen liquid::liquid)

airsum_layer(protocol
  FILES protocol/* protocol/*/*
  PUBLIC airsum_control airsum_phy
  PRIVATE Eigen3::Eigen)

airsum_layer(learning
  FILES learning/* learning/table/*
  PUBLIC airsum_control airsum_io
  PRIVATE Eigen3::Eigen ZLIB::ZLIB)

if(AIRSUM_TORCH AND TORCH_INCLUDE_DIR)
  # The library `torch` is linked although nothing of it is called: it brings in CUDA, if any.
  airsum_module(torch drivers
    FILES learning/torch/*
    PRIVATE $<COMPILE_ONLY:airsum_learning> -Wl,--no-as-needed ${TORCH_LIBRARIES} -Wl,--as-needed)
  target_include_directories(airsum_torch SYSTEM PRIVATE ${TORCH_INCLUDE_DIR}
                             ${TORCH_INCLUDE_DIR}/torch/csrc/api/include)
endif()

airsum_layer(config
  FILES config/* config/schema/*
  PUBLIC airsum_driver_registry airsum_learning airsum_protocol airsum_ris airsum_shared_channel
         airsum_software_fading
  PRIVATE tomlplusplus::tomlplusplus)

airsum_layer(records
  FILES records/*
  PUBLIC airsum_calibration airsum_config
  PRIVATE liquid::liquid nlohmann_json::nlohmann_json PkgConfig::FFTW)
set_source_files_properties(records/versions.cpp
  PROPERTIES COMPILE_DEFINITIONS AIRSUM_VERSION="${PROJECT_VERSION}")

airsum_layer(runtime FILES runtime/* PUBLIC airsum_calibration airsum_config airsum_simulated)
airsum_layer(experiment FILES experiment/* experiment/links/* PUBLIC airsum_records airsum_runtime)
airsum_layer(diagnostics FILES diagnostics/* PUBLIC airsum_experiment)

airsum_layer(distributed
  FILES distributed/*
  PUBLIC airsum_experiment
  PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog)
airsum_module(zmq drivers
  FILES distributed/zmq/*
  PRIVATE $<COMPILE_ONLY:airsum_distributed> PkgConfig::ZMQ)
target_include_directories(airsum_zmq SYSTEM PRIVATE ${CPPZMQ_INCLUDE_DIR})

airsum_layer(sweep FILES sweep/* PUBLIC airsum_experiment)
if(MPI_CXX_FOUND)
  airsum_module(mpi drivers FILES sweep/mpi/* PRIVATE $<COMPILE_ONLY:airsum_sweep> MPI::MPI_CXX)
endif()

airsum_layer(report FILES report/* PUBLIC airsum_records PRIVATE nlohmann_json::nlohmann_json)
airsum_module(http drivers
  FILES report/http/*
  PRIVATE $<COMPILE_ONLY:airsum_report> PkgConfig::HTTPLIB)

file(GLOB texts CONFIGURE_DEPENDS report/web/* ../examples/*.toml ../examples/benches/*.toml)
airsum_embed(${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp ${texts} ${D3_SCRIPT})
target_sources(airsum_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(airsum_shared SHARED)
airsum_add_files(airsum_shared PRIVATE api/*)
target_link_libraries(airsum_shared PRIVATE airsum_experiment airsum_report fmt::fmt)
target_link_options(airsum_shared PRIVATE LINKER:--exclude-libs,ALL)
target_include_directories(airsum_shared INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                           $<INSTALL_INTERFACE:include>)
target_compile_features(airsum_shared INTERFACE cxx_std_23)
set_target_properties(airsum_shared PROPERTIES OUTPUT_NAME airsum EXPORT_NAME airsum
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(airsum)
airsum_add_files(airsum PRIVATE cli/*)
target_link_libraries(airsum PRIVATE airsum_diagnostics airsum_distributed airsum_report
                      airsum_sweep CLI11::CLI11 fmt::fmt spdlog::spdlog)
set_target_properties(airsum PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
