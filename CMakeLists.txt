cmake_minimum_required(VERSION 3.22)
project(manto VERSION 0.1.0 LANGUAGES C ASM)

set(MANTO_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")
option(MANTO_TESTS "Build the unit tests and the simulator" OFF)
option(MANTO_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
option(MANTO_COVERAGE "Count the lines that run (needs gcc)" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wvla -Wmissing-prototypes -Wstrict-prototypes
	-Wno-missing-field-initializers -fno-strict-aliasing
	$<$<C_COMPILER_ID:GNU>:-Wjump-misses-init>)
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
	add_compile_options(-fno-plt)
	# GCC clears a structure with `rep stos`, which takes longer to start than memset to finish.
	if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND CMAKE_C_COMPILER_ID STREQUAL GNU)
		add_compile_options(-mstringop-strategy=libcall)
	endif()
endif()
if(MANTO_SANITIZE)
	add_compile_options(-fsanitize=${MANTO_SANITIZE} -fno-sanitize-recover=all
		-fno-omit-frame-pointer)
	add_link_options(-fsanitize=${MANTO_SANITIZE})
endif()
if(MANTO_FUZZ)
	add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(MANTO_COVERAGE)
	# gcov derives most counts from others, so one lost update could show a dead line as run.
	add_compile_options(--coverage -fprofile-update=atomic)
	add_link_options(--coverage)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET libuv liburing liblz4 libzstd zlib libxxhash
	libcrypto libssl libdeflate gmp libutf8proc yajl yaml-0.1 libmicrohttpd libxcrypt)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.S)
list(FILTER sources EXCLUDE REGEX "/src/cli/main\\.c$")
include(src/http/console/embed.cmake)
add_library(manto_core STATIC ${sources} ${console_source})
target_include_directories(manto_core PUBLIC src)
target_link_libraries(manto_core PUBLIC PkgConfig::LIBS snappy stemmer csv Threads::Threads m)

add_executable(manto src/cli/main.c)
target_compile_definitions(manto PRIVATE MANTO_VERSION="${PROJECT_VERSION}")
target_link_libraries(manto PRIVATE manto_core)

# nodetool is off the PATH, where Cassandra's may still be.
set(extras ${CMAKE_BINARY_DIR}/extras)
file(MAKE_DIRECTORY ${extras})
file(CREATE_LINK ../../../bin/manto ${extras}/nodetool SYMBOLIC)
install(TARGETS manto DESTINATION bin)
install(FILES ${extras}/nodetool DESTINATION lib/manto/bin)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY OUTPUT_FILE \"${extras}/manto.1\"
	COMMAND \"${PROJECT_SOURCE_DIR}/packaging/make-manual\" \"$<TARGET_FILE:manto>\")")
install(FILES ${extras}/manto.1 DESTINATION share/man/man1)
install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME manto)
install(FILES README.md LICENSE DESTINATION share/doc/manto)
install(DIRECTORY docs examples DESTINATION share/doc/manto PATTERN __pycache__ EXCLUDE)

if(MANTO_TESTS OR MANTO_FUZZ)
	enable_testing()
	add_subdirectory(tests)
endif()
