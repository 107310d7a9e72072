sluice_add_kernels(example_kernels SOURCE kernels.cu)
sluice_add_kernels(channels_kernels SOURCE channels/kernels.cu)
sluice_add_kernels(many_small_kernels SOURCE many_small/kernels.cu)

function(sluice_example name source)
    add_executable(example-${name} ${source})
    target_include_directories(example-${name} PRIVATE .)
    target_link_libraries(example-${name} PRIVATE sluice::sluice ${ARGN})
    add_dependencies(example-${name} example_kernels sluice_host_driver)
    if(SLUICE_BUILD_TESTS)
        add_test(NAME example-${name} COMMAND example-${name})
        set_tests_properties(example-${name} PROPERTIES ENVIRONMENT SLUICE_DRIVER=host SKIP_RETURN_CODE 77 TIMEOUT 120)
    endif()
endfunction()

set(driver_api sluice::cuda_headers ${CMAKE_DL_LIBS})

sluice_example(first-steps first_steps.cpp)
sluice_example(plain-c plain_c.c)
set_target_properties(example-plain-c PROPERTIES C_STANDARD 99)
sluice_example(global-function global_function.cu)
sluice_example(camera camera.cpp)
sluice_example(event-loop event_loop.cpp)
sluice_example(peer-copy peer_copy.cpp Threads::Threads)
sluice_example(composite composite.cpp Threads::Threads)
sluice_example(outside-work outside_work.cpp ${driver_api})

sluice_add_kernels(analyser_kernels SOURCE analyser/kernels.cu)
configure_file(analyser/kernels.cu "${PROJECT_BINARY_DIR}/lib/kernels/analyser_kernels.cu" COPYONLY)
sluice_example(analyser analyser/analyser.cpp Threads::Threads)
add_dependencies(example-analyser analyser_kernels sluice_host_libraries)

configure_file(threads.py "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/example-threads.py" COPYONLY)
if(SLUICE_BUILD_TESTS AND SLUICE_BUILD_PYTHON)
    add_test(NAME example-threads COMMAND "${Python_EXECUTABLE}" -B "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/example-threads.py")
    set_tests_properties(example-threads PROPERTIES
        ENVIRONMENT "SLUICE_DRIVER=host;PYTHONPATH=${PROJECT_BINARY_DIR}/site" TIMEOUT 120)
endif()

sluice_example(channels channels/channels.cpp ${driver_api})
add_dependencies(example-channels channels_kernels)

sluice_example(many-small many_small/many_small.cpp sluice::cuda_headers)
target_sources(example-many-small PRIVATE many_small/plain_cuda.cu)
set_target_properties(example-many-small PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
add_dependencies(example-many-small many_small_kernels)

sluice_add_kernels(tomography_kernels SOURCE tomography/kernels.cu)
sluice_example(tomography tomography/tomography.cpp Threads::Threads)
add_dependencies(example-tomography tomography_kernels sluice_host_libraries)

if(NOT TARGET CUDA::cublas OR NOT TARGET CUDA::cufft)
    return()
endif()
# A bundle may run where the same toolkit has only the other of its two library directories.
list(APPEND CMAKE_BUILD_RPATH "${CUDAToolkit_LIBRARY_DIR}" "${CUDAToolkit_BIN_DIR}/../lib64")

sluice_example(libraries libraries.cpp ${driver_api} CUDA::cublas CUDA::cufft)

sluice_add_kernels(solver_kernels SOURCE solver/kernels.cu)
add_library(solver_algebra STATIC solver/algebra.cu)
target_link_libraries(solver_algebra PRIVATE CUDA::cublas)
add_dependencies(solver_algebra solver_kernels)
sluice_example(solver solver/solver.cpp ${driver_api} solver_algebra)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_FOUND)
    # Distributions pass on the options that they built MPI with, such as link-time optimisation.
    set_target_properties(MPI::MPI_CXX PROPERTIES INTERFACE_COMPILE_OPTIONS "" INTERFACE_LINK_OPTIONS "")
    sluice_example(ranks solver/ranks.cpp ${driver_api} solver_algebra MPI::MPI_CXX)
endif()
if(MPI_FOUND AND SLUICE_BUILD_TESTS)
    foreach(ranks IN ITEMS 2 4)
        add_test(NAME example-ranks-${ranks} COMMAND "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:example-ranks>)
        # The other variables let Open MPI run in a container.
        set_tests_properties(example-ranks-${ranks} PROPERTIES TIMEOUT 120 PASS_REGULAR_EXPRESSION "on ${ranks} ranks" ENVIRONMENT
            "SLUICE_DRIVER=host;OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1;OMPI_MCA_rmaps_base_oversubscribe=1")
    endforeach()
endif()
