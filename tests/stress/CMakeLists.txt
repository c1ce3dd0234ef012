add_library(stress_support OBJECT support.cpp)
target_link_libraries(stress_support PUBLIC mezzo::mezzo GTest::gtest_main OpenMP::OpenMP_CXX)
target_include_directories(stress_support PUBLIC ..)
target_compile_options(stress_support PUBLIC -O0)  # The time goes in compiling them.

foreach(name allocations races)
  add_executable(${name}_tests ${name}_test.cpp)
  target_link_libraries(${name}_tests PRIVATE stress_support)
  add_test(NAME ${name}_tests COMMAND ${name}_tests --gtest_brief=1)
endforeach()

# It takes only the sources of `parallel_for`, so a sanitizer's build of it is quick.
add_executable(pool_tests pool_test.cpp)
foreach(name fork openmp_team parallel pool thread_count)
  target_sources(pool_tests PRIVATE ${PROJECT_SOURCE_DIR}/src/core/${name}.cpp)
endforeach()
target_link_libraries(pool_tests PRIVATE mezzo_internals GTest::gtest_main OpenMP::OpenMP_CXX)
target_compile_options(pool_tests PRIVATE -O0)
add_test(NAME pool_tests COMMAND pool_tests --gtest_brief=1)

add_executable(large_tests EXCLUDE_FROM_ALL large_test.cpp)
target_link_libraries(large_tests PRIVATE stress_support)
