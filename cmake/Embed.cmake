# airsum_embed(SOURCE FILE...) writes the definition of airsum::io::get_embedded_file for these text files.
function(airsum_embed source)
  set(code "#include \"io/embedded_files.hpp\"\n\n#include <map>\n\n")
  string(APPEND code "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n\n"
                     "std::string_view airsum::io::get_embedded_file(std::string_view name) {\n"
                     "  using std::operator\"\"sv;\n"
                     "  static const std::map<std::string_view, std::string_view> texts{\n")
  foreach(file ${ARGN})
    get_filename_component(name ${file} NAME)
    file(READ ${file} text)
    string(APPEND code "{\"${name}\", R\"embedded(${text})embedded\"sv},\n")
  endforeach()
  file(WRITE ${source}.new "${code}};\n  return texts.at(name);\n}\n")
  file(COPY_FILE ${source}.new ${source} ONLY_IF_DIFFERENT)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
endfunction()
