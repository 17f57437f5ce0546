set(package ${PROJECT_BINARY_DIR}/python/airsum)
set(AIRSUM_PYTHON_DIR lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/dist-packages
    CACHE STRING "Where the Python package is installed, under the prefix")

Python_add_library(airsum_python MODULE WITH_SOABI core.cpp)
target_link_libraries(airsum_python PRIVATE airsum_shared pybind11::headers)
file(RELATIVE_PATH to_home /${AIRSUM_PYTHON_DIR}/airsum /${AIRSUM_HOME})
set_target_properties(airsum_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                      INSTALL_RPATH $ORIGIN/${to_home})

file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS airsum/*.py airsum/*.pyi airsum/py.typed)
foreach(source ${sources})
  configure_file(${source} ${package}/ COPYONLY)
endforeach()

install(TARGETS airsum_python DESTINATION ${AIRSUM_PYTHON_DIR}/airsum)
install(FILES ${sources} DESTINATION ${AIRSUM_PYTHON_DIR}/airsum)
