target_sources(sluice_runtime PRIVATE
    compile.cpp
    compiler_options.cpp
    fft.cpp
    gemm.cpp
    includes.cpp
    library_call.cpp
    loader.cpp
    nvrtc.cpp
    source_text.cpp
    work_areas.cpp)
