# Reads real compilers' output, so it needs no GPU.
add_executable(sluice-image-tests images_test.cpp)
target_link_libraries(sluice-image-tests PRIVATE sluice::runtime sluice_test_support)
target_compile_options(sluice-image-tests PRIVATE -O0)
add_test(NAME images COMMAND sluice-image-tests)

function(sluice_test_image file source)
    set(image "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kernels/${file}")
    add_custom_command(OUTPUT "${image}"
        COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" ${ARGN} -o "${image}" "${CMAKE_CURRENT_SOURCE_DIR}/${source}"
        DEPENDS ${source} VERBATIM)
    target_sources(sluice-image-tests PRIVATE "${image}")
    set_source_files_properties("${image}" PROPERTIES HEADER_FILE_ONLY ON)
endfunction()

set(architectures 75 80 90)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 100 120)
    set(with_lz4 --compress-mode=speed)
    set(with_zstd --compress-mode=size)
endif()
list(TRANSFORM architectures PREPEND -gencode=arch=compute_75,code=sm_)
sluice_test_image(hazards.fatbin hazards.cu --fatbin --no-compress ${architectures})
sluice_test_image(hazards_lz4.fatbin hazards.cu --fatbin -Xfatbin=-compress-all ${with_lz4} -arch=sm_90)
sluice_test_image(hazards_zstd.fatbin hazards.cu --fatbin -Xfatbin=-compress-all ${with_zstd} -arch=sm_75)
sluice_test_image(hazards_by_call.cubin hazards.cu --cubin -rdc=true -DBY_CALL -arch=sm_90)
sluice_test_image(hazards_by_call.ptx hazards.cu --ptx -DBY_CALL -arch=compute_75)
sluice_test_image(texture.cubin texture.ptx --cubin -arch=sm_90)
configure_file(texture.ptx "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kernels/texture.ptx" COPYONLY)
