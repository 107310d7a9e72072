# What `cmake --install` puts where. The parts find each other by relative paths, so a prefix can be moved, and the
# directories' names are fixed.

include(CMakePackageConfigHelpers)

set(package_directory lib/cmake/sluice)
set(documents_directory share/doc/sluice)

# A wheel would hold a second copy in place of a link.
if(SKBUILD)
    set(namelink NAMELINK_SKIP)
endif()

# Builds what is installed, and nothing else.
add_custom_target(sluice_installed)
add_dependencies(sluice_installed sluice sluice_host_driver)

install(TARGETS sluice sluice_kernel_headers EXPORT sluice
    RUNTIME DESTINATION bin LIBRARY DESTINATION lib ${namelink} ARCHIVE DESTINATION lib INCLUDES DESTINATION include)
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
    add_dependencies(sluice_installed sluice_shim sluice_shim_arrival)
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

install(EXPORT sluice NAMESPACE sluice:: FILE sluice-targets.cmake DESTINATION ${package_directory})
install(FILES cmake/sluice-config.cmake cmake/SluiceCuda.cmake cmake/SluiceKernels.cmake cmake/make_portable.cmake
    DESTINATION ${package_directory})
write_basic_package_version_file(sluice-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/sluice-config-version.cmake" DESTINATION ${package_directory})
configure_file(cmake/sluice.pc.in sluice.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/sluice.pc" DESTINATION lib/pkgconfig)

# With all that the pages link to.
install(FILES README.md CHANGELOG.md DESTINATION ${documents_directory})
install(DIRECTORY docs examples DESTINATION ${documents_directory} USE_SOURCE_PERMISSIONS)
install(FILES api/include/sluice/sluice.h api/include/sluice/sluice_labview.h
    DESTINATION ${documents_directory}/api/include/sluice)

# The licences of the code that is compiled in ask that their notices go with it. Debian has each in a file.
get_property(compiled_in GLOBAL PROPERTY SLUICE_THIRD_PARTIES)
if(WIN32)
    foreach(package IN ITEMS gcc-mingw-w64-base mingw-w64-common)
        list(APPEND compiled_in ${package})
        set_property(GLOBAL PROPERTY SLUICE_NOTICE_${package} /usr/share/doc/${package}/copyright)
    endforeach()
endif()
set(missing_notices)
foreach(name IN LISTS compiled_in)
    get_property(notice GLOBAL PROPERTY SLUICE_NOTICE_${name})
    if(EXISTS "${notice}")
        file(REAL_PATH "${notice}" notice)
        install(FILES "${notice}" DESTINATION ${documents_directory}/third-party RENAME ${name}.txt)
    else()
        list(APPEND missing_notices ${name})
    endif()
endforeach()
if(missing_notices)
    list(JOIN missing_notices ", " missing_notices)
    install(CODE "message(WARNING \"Before you pass this on, add the licence notices of: ${missing_notices}\")")
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
    include(SluicePackages)
endif()
