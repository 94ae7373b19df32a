# Writes console_source, the C file that holds the files of page/. See console.h.
file(GLOB page_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(rows "")
foreach(path ${page_files})
	get_filename_component(name ${path} NAME)
	file(SIZE ${path} size)
	file(READ ${path} bytes HEX)
	string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
	string(APPEND rows "\t{\"${name}\", \"${bytes}\", ${size}},\n")
endforeach()
set(console_source ${CMAKE_BINARY_DIR}/console_files.c)
file(CONFIGURE OUTPUT ${console_source} @ONLY CONTENT [[
#include "http/console/console.h"

const struct console_file console_files[] = {
@rows@	{0},
};
]])
