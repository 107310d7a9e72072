# The shim's logic is part of libsluice, so that it shares that library's workers. The fronts only lead to it.
file(GLOB shim_sources CONFIGURE_DEPENDS *.cpp)
target_sources(sluice PRIVATE ${shim_sources})
if(SLUICE_SANITIZE)
    target_compile_definitions(sluice PRIVATE SLUICE_SANITIZED)
endif()
add_subdirectory(front)
