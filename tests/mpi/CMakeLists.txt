find_package(MPI REQUIRED)
add_library(mpi_checks OBJECT
  errors_test.cpp handlers_test.cpp main.cpp products_test.cpp support.cpp traffic_test.cpp)
target_link_libraries(mpi_checks PUBLIC mezzo::headers MPI::MPI_CXX GTest::gtest)
target_compile_options(mpi_checks PRIVATE -O0)  # The time goes in compiling them.

function(mezzo_add_mpi_test name program ranks)
  add_test(NAME ${name}
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/ranks.sh ${ranks} $<TARGET_FILE:${program}> --gtest_brief=1 ${ARGN})
  # MPI libraries leak at exit.
  set_tests_properties(${name} PROPERTIES PROCESSORS 2 TIMEOUT 600 ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
endfunction()

add_executable(mpi_tests)
target_link_libraries(mpi_tests PRIVATE mpi_checks mezzo::mpi mezzo::io)
foreach(ranks RANGE 1 4)
  mezzo_add_mpi_test(mpi_tests_${ranks} mpi_tests ${ranks})
endforeach()

if(TARGET mezzo_emulated)
  add_executable(emulated_mpi_tests)
  target_link_libraries(emulated_mpi_tests PRIVATE mpi_checks mezzo_mpi_objects mezzo_emulated mezzo::io)
  mezzo_add_mpi_test(emulated_mpi_tests emulated_mpi_tests 3 --gtest_filter=*Devices)
endif()
