target_sources(sluice_runtime PRIVATE
    compile.cpp
    fft.cpp
    gemm.cpp
    includes.cpp
    library_call.cpp
    loader.cpp
    source_text.cpp
    work_areas.cpp)
add_subdirectory(host)
