execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# nanobind's own sources are not held to the project's warnings, nor merged.
get_directory_property(warnings COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
block()
    set(CMAKE_UNITY_BUILD OFF)
    nanobind_add_module(sluice_python STABLE_ABI NB_SUPPRESS_WARNINGS
        core/calls.cpp core/commands.cpp core/dlpack.cpp core/gil.c core/module.cpp core/objects.cpp core/operands.cpp core/waits.cpp)
endblock()
target_compile_options(sluice_python PRIVATE ${warnings})
target_link_libraries(sluice_python PRIVATE sluice::sluice Threads::Threads)
sluice_own_cxx_library(sluice_python)
target_link_options(sluice_python PRIVATE LINKER:--exclude-libs,ALL)

set_property(GLOBAL APPEND PROPERTY SLUICE_THIRD_PARTIES nanobind robin_map)
file(GLOB notice "${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE")
set_property(GLOBAL PROPERTY SLUICE_NOTICE_nanobind "${notice}")
set_property(GLOBAL PROPERTY SLUICE_NOTICE_robin_map "${nanobind_DIR}/../ext/robin_map/include/tsl/robin_growth_policy.h")

# With this on PYTHONPATH, the package is imported from the build.
set(package "${PROJECT_BINARY_DIR}/site/sluice")
set_target_properties(sluice_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}"
    UNITY_BUILD "${CMAKE_UNITY_BUILD}" BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../../lib")
file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/sluice" sluice/*.py sluice/*.pyi sluice/py.typed)
foreach(file IN LISTS files)
    configure_file(sluice/${file} "${package}/${file}" COPYONLY)
endforeach()

# In a wheel, the package's folder is the prefix.
if(SKBUILD)
    set_target_properties(sluice_python PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
    install(TARGETS sluice_python LIBRARY DESTINATION .)
    install(FILES _sluice_command.py DESTINATION "${SKBUILD_PLATLIB_DIR}")
    # A wheel holds no links, so the library's file has its soname. It also looks where pip puts NVIDIA's libraries.
    set(nvidia cu13 cuda_nvrtc cufft cublas)
    list(TRANSFORM nvidia REPLACE "(.+)" "$ORIGIN/../../nvidia/\\1/lib")
    set_target_properties(sluice PROPERTIES VERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH "$ORIGIN;${nvidia}")
endif()
