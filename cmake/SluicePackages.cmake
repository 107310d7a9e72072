# What cpack makes of the installed files: a .deb and a tarball, or a zip for Windows.

set(CPACK_PACKAGE_NAME sluice)
string(TOLOWER "sluice-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" CPACK_PACKAGE_FILE_NAME)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

if(WIN32)
    set(CPACK_GENERATOR ZIP)
else()
    set(CPACK_GENERATOR DEB TGZ)
    set(SLUICE_PACKAGE_MAINTAINER unspecified CACHE STRING "The .deb's Maintainer field")
    set(CPACK_DEBIAN_PACKAGE_MAINTAINER "${SLUICE_PACKAGE_MAINTAINER}")
    set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The library, its headers, the host device and the sluice command.")
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    # A shlibs file would tell dpkg that this package provides libcuda.so.1.
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS OFF)
endif()

include(CPack)
