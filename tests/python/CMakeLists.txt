if(NOT SLUICE_BUILD_PYTHON)
    return()
endif()

foreach(backend IN ITEMS host cuda)
    add_test(NAME ${backend}.python COMMAND "${Python_EXECUTABLE}" -B -m pytest -q "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(${backend}.python PROPERTIES LABELS ${backend} SKIP_RETURN_CODE 77 TIMEOUT 300 ENVIRONMENT
        "SLUICE_TEST_BACKEND=${backend};SLUICE_TEST_KERNELS=${PROJECT_BINARY_DIR}/lib/kernels;PYTHONPATH=${PROJECT_BINARY_DIR}/site")
endforeach()
set_tests_properties(cuda.python PROPERTIES RESOURCE_LOCK gpu)
