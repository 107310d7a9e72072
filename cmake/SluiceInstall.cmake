# What `cmake --install` puts where. The parts find each other by relative paths, so a prefix can be moved, and the
# directories' names are fixed.

include(CMakePackageConfigHelpers)

set(package_directory lib/cmake/sluice)
set(documents_directory share/doc/sluice)

# Builds what is installed, and nothing else.
add_custom_target(sluice_installed)
add_dependencies(sluice_installed sluice sluice_host_driver)

install(TARGETS sluice EXPORT sluice
    RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY api/include/ DESTINATION include)
install(DIRECTORY emulator/driver/include/ DESTINATION include)

# Sluice loads these from beside itself, and no one links them.
if(WIN32)
    install(TARGETS sluice_host_driver sluice_host_libraries RUNTIME DESTINATION bin)
else()
    install(TARGETS sluice_host_driver sluice_host_libraries LIBRARY DESTINATION lib)
endif()

# The stand-in has the driver's soname. No loader's path includes its directory, and ldconfig does not descend into it.
if(TARGET sluice_shim)
    add_dependencies(sluice_installed sluice_shim)
    install(TARGETS sluice_shim sluice_shim_arrival sluice_linked_shim EXPORT sluice
        LIBRARY DESTINATION lib/sluice NAMELINK_SKIP OBJECTS DESTINATION lib/sluice)
    install(TARGETS sluice_auditor LIBRARY DESTINATION lib/sluice)
endif()

if(SLUICE_BUILD_TOOLS)
    add_dependencies(sluice_installed sluice_cli)
    install(TARGETS sluice_cli RUNTIME DESTINATION bin)
    install(TARGETS demo_kernels_host LIBRARY DESTINATION lib/sluice/kernels)
    install(FILES "${PROJECT_BINARY_DIR}/lib/sluice/kernels/demo_kernels.portable.ptx" DESTINATION lib/sluice/kernels)
endif()

install(EXPORT sluice NAMESPACE sluice:: FILE sluice-config.cmake DESTINATION ${package_directory})
write_basic_package_version_file(sluice-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/sluice-config-version.cmake" DESTINATION ${package_directory})
configure_file(cmake/sluice.pc.in sluice.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/sluice.pc" DESTINATION lib/pkgconfig)

install(FILES README.md CHANGELOG.md DESTINATION ${documents_directory})
install(DIRECTORY docs DESTINATION ${documents_directory})

# The licences of the code that is compiled in ask that their notices go with it. Debian has each in a file.
set(compiled_in libconcurrentqueue-dev libfmt-dev libspdlog-dev)
if(WIN32)
    list(APPEND compiled_in gcc-mingw-w64-base mingw-w64-common)
else()
    list(APPEND compiled_in liblz4-dev libzstd-dev)
endif()
if(SLUICE_BUILD_TOOLS)
    list(APPEND compiled_in libcli11-dev nlohmann-json3-dev)
endif()
set(missing_notices)
foreach(package IN LISTS compiled_in)
    if(EXISTS /usr/share/doc/${package}/copyright)
        file(REAL_PATH /usr/share/doc/${package}/copyright notice)
        install(FILES "${notice}" DESTINATION ${documents_directory}/third-party RENAME ${package}.txt)
    else()
        list(APPEND missing_notices ${package})
    endif()
endforeach()
if(missing_notices)
    list(JOIN missing_notices ", " missing_notices)
    install(CODE "message(WARNING \"Before you pass this on, add the licence notices of: ${missing_notices}\")")
endif()

if(PROJECT_IS_TOP_LEVEL)
    include(SluicePackages)
endif()
