add_executable(sluice-workers-tests queue_test.cpp rhythm_test.cpp worker_test.cpp)
target_link_libraries(sluice-workers-tests PRIVATE sluice::workers sluice_test_support)
target_compile_options(sluice-workers-tests PRIVATE -O0)
sluice_test_on_both_backends(workers)
