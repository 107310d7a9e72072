# Stand-ins for cuFFT and cuBLAS. Sluice looks for them beside the host driver.
add_library(sluice_host_libraries SHARED cublas.cpp cufft.cpp stream_order.cpp transform.cpp)
target_include_directories(sluice_host_libraries PRIVATE ../../runtime/libraries)
target_link_libraries(sluice_host_libraries PRIVATE sluice::cuda_headers Threads::Threads)
sluice_stay_loaded(sluice_host_libraries)
sluice_installed_runpath(sluice_host_libraries)
add_dependencies(sluice_host_driver sluice_host_libraries)
