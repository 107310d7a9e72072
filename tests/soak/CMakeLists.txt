add_executable(soak footprint.cpp soak_test.cpp tenants.cpp ../support/outcome.cpp ../support/rig.cpp)
target_link_libraries(soak PRIVATE sluice::sluice sluice_test_support)
target_compile_options(soak PRIVATE -O1)

add_test(NAME host.soak COMMAND soak)
set_tests_properties(host.soak PROPERTIES ENVIRONMENT SLUICE_TEST_BACKEND=host LABELS stress TIMEOUT 1800)
