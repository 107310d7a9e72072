# sluice_add_kernels(<name> SOURCE <file.cu> [FORMATS ptx cubin fatbin portable.ptx] [DIRECTORY <in the build, instead of lib/kernels>])
#
# Makes the target <name>, which compiles one kernel source into lib/kernels/ twice over: with nvcc, to
# <name>.<format> for each format (fatbin by default), and with the C++ compiler, to <name>.host for the host driver.
# portable.ptx is PTX that the oldest drivers and GPUs that Sluice accepts can load, whatever toolkit built it.
# The source includes <sluice/kernel/sluice_kernel.h>. Within the calling directory it counts as C++, not CUDA.
function(sluice_add_kernels name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;DIRECTORY" "FORMATS")
    if(NOT arg_DIRECTORY)
        set(arg_DIRECTORY lib/kernels)
    endif()
    if(NOT arg_FORMATS)
        set(arg_FORMATS fatbin)
    endif()
    cmake_path(ABSOLUTE_PATH arg_SOURCE NORMALIZE OUTPUT_VARIABLE source)
    if(NOT CUDAToolkit_INCLUDE_DIRS OR NOT CUDAToolkit_NVCC_EXECUTABLE)
        find_package(CUDAToolkit REQUIRED)
    endif()
    set(headers "$<TARGET_PROPERTY:sluice::kernel_headers,INTERFACE_INCLUDE_DIRECTORIES>")
    set(directory "${PROJECT_BINARY_DIR}/${arg_DIRECTORY}")
    file(MAKE_DIRECTORY "${directory}")

    # PTX for the oldest GPU that CUDA 13 supports runs everywhere; ready code spares an H100 the JIT.
    set(ptx_options -arch=compute_75)
    set(cubin_options -arch=sm_90)
    set(fatbin_options -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_90,code=sm_90)

    set(images)
    foreach(format IN LISTS arg_FORMATS)
        set(image "${directory}/${name}.${format}")
        set(then)
        if(format STREQUAL portable.ptx)
            set(format ptx)
            cmake_path(REPLACE_FILENAME CUDAToolkit_NVCC_EXECUTABLE ptxas OUTPUT_VARIABLE ptxas)
            set(then COMMAND "${CMAKE_COMMAND}" "-DFILE=${image}" "-DPTXAS=${ptxas}"
                -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/make_portable.cmake")
        endif()
        if(NOT DEFINED ${format}_options)
            message(FATAL_ERROR "sluice_add_kernels(${name}): there is no format ${format}")
        endif()
        set(depfile "${CMAKE_CURRENT_BINARY_DIR}/${name}.${format}.d")
        add_custom_command(OUTPUT "${image}"
            COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" --${format} ${${format}_options} -std=c++20 "-I$<JOIN:${headers},;-I>"
                    "$<$<BOOL:${SLUICE_WERROR}>:--Werror=all-warnings>"
                    -MD -MF "${depfile}" -o "${image}" "${source}"
            ${then}
            DEPENDS "${source}"
            DEPFILE "${depfile}"
            COMMAND_EXPAND_LISTS
            COMMENT "Building kernels ${name}.${format}"
            VERBATIM)
        list(APPEND images "${image}")
    endforeach()

    add_library(${name}_host MODULE "${source}")
    set_source_files_properties("${source}" PROPERTIES LANGUAGE CXX)
    set_target_properties(${name}_host PROPERTIES
        PREFIX "" OUTPUT_NAME ${name} SUFFIX .host LIBRARY_OUTPUT_DIRECTORY "${directory}" SKIP_BUILD_RPATH ON
        CXX_VISIBILITY_PRESET hidden)
    target_compile_features(${name}_host PRIVATE cxx_std_20)
    target_include_directories(${name}_host SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
    target_compile_options(${name}_host PRIVATE -Wno-unknown-pragmas)
    # libFuzzer would go on clearing the counters of a module that has been unloaded.
    if(SLUICE_SANITIZE MATCHES fuzzer)
        target_compile_options(${name}_host PRIVATE -fno-sanitize=fuzzer-no-link)
    endif()
    target_link_libraries(${name}_host PRIVATE sluice::kernel_headers)
    if(WIN32)
        # Keeps libstdc++ and winpthreads out of the module: each copy would leak when it was unloaded.
        target_compile_options(${name}_host PRIVATE -fno-exceptions -fno-threadsafe-statics)
        target_link_options(${name}_host PRIVATE -s)
    endif()

    add_custom_target(${name} ALL DEPENDS ${images})
    add_dependencies(${name} ${name}_host)
endfunction()
