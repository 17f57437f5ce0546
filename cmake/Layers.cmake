# A target can include only its own headers and those of the layers that it links. Each target's
# include directory holds symbolic links to its headers, and the source tree is not on the path.

# airsum_export_headers(TARGET SCOPE PATTERN...) makes the headers that match visible in SCOPE.
function(airsum_export_headers target scope)
  set(include_directory ${PROJECT_BINARY_DIR}/include/${target})
  file(REMOVE_RECURSE ${include_directory})
  file(MAKE_DIRECTORY ${include_directory}/src)
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  list(FILTER headers INCLUDE REGEX "\\.(hpp|inc)$")
  foreach(header ${headers})
    cmake_path(GET header PARENT_PATH parent)
    file(MAKE_DIRECTORY ${include_directory}/${parent})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${header} ${include_directory}/${header} SYMBOLIC)
  endforeach()
  target_include_directories(${target} ${scope} ${include_directory}/src ${include_directory})
endfunction()

# airsum_add_files(TARGET SCOPE PATTERN...) adds the sources and headers that match.
function(airsum_add_files target scope)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  target_sources(${target} PRIVATE ${sources})
  airsum_export_headers(${target} ${scope} ${ARGN})
endfunction()

# airsum_layer(NAME FILES PATTERN... [PUBLIC ...] [PRIVATE ...]) builds the library airsum_NAME.
function(airsum_layer name)
  cmake_parse_arguments(LAYER "" "" "FILES;PUBLIC;PRIVATE" ${ARGN})
  add_library(airsum_${name} STATIC)
  airsum_add_files(airsum_${name} PUBLIC ${LAYER_FILES})
  target_link_libraries(airsum_${name} PUBLIC ${LAYER_PUBLIC} PRIVATE fmt::fmt ${LAYER_PRIVATE})
endfunction()

# airsum_module(NAME DIRECTORY FILES PATTERN... PRIVATE ...) builds DIRECTORY/airsum-NAME.so, which is
# loaded on demand.
function(airsum_module name directory)
  cmake_parse_arguments(MODULE "" "" "FILES;PRIVATE" ${ARGN})
  add_library(airsum_${name} MODULE)
  airsum_add_files(airsum_${name} PRIVATE ${MODULE_FILES})
  target_link_libraries(airsum_${name} PRIVATE airsum_core fmt::fmt ${MODULE_PRIVATE})
  set_target_properties(airsum_${name} PROPERTIES PREFIX "" OUTPUT_NAME airsum-${name}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory})
  install(TARGETS airsum_${name} DESTINATION ${AIRSUM_HOME}/${directory})
endfunction()

# airsum_isolate(LAYERS NAME... FROM DIRECTORY...) adds a target that fails to build if the layers can
# include a header of those directories, or call a function that is defined outside their dependencies.
function(airsum_isolate)
  cmake_parse_arguments(ISOLATE "" "" "LAYERS;FROM" ${ARGN})
  list(TRANSFORM ISOLATE_FROM APPEND /*.hpp)
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ISOLATE_FROM})
  list(TRANSFORM headers REPLACE "^src/" "")
  set(code "")
  foreach(header ${headers})
    string(APPEND code "#if __has_include(\"${header}\")\n"
                       "#error \"${header} is visible to an isolated layer\"\n#endif\n")
  endforeach()
  file(CONFIGURE OUTPUT isolation.cpp CONTENT "${code}")
  add_library(airsum_isolation MODULE ${CMAKE_CURRENT_BINARY_DIR}/isolation.cpp)
  foreach(name ${ISOLATE_LAYERS})
    target_link_libraries(airsum_isolation PRIVATE airsum_${name} $<TARGET_OBJECTS:airsum_${name}>)
  endforeach()
  target_link_options(airsum_isolation PRIVATE LINKER:--no-undefined)
endfunction()
