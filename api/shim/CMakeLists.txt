# The shim's logic is part of libsluice, so that it shares that library's workers. The fronts only lead to it.
target_sources(sluice PRIVATE
    attach.cpp copies.cpp diagnosis.cpp dispatch.cpp events.cpp kernels.cpp late_failures.cpp launches.cpp
    lifetimes.cpp modules.cpp pacing.cpp real_driver.cpp report.cpp credits.cpp routing.cpp startup.cpp streams.cpp treatments.cpp)
if(SLUICE_SANITIZE)
    target_compile_definitions(sluice PRIVATE SLUICE_SANITIZED)
endif()
add_subdirectory(front)
