add_library(stress_support OBJECT support.cpp)
target_link_libraries(stress_support PUBLIC mezzo::mezzo GTest::gtest_main OpenMP::OpenMP_CXX)
target_include_directories(stress_support PUBLIC ..)
target_compile_options(stress_support PUBLIC -O0)  # The time goes in compiling them.

foreach(name allocations races)
  add_executable(${name}_tests ${name}_test.cpp)
  target_link_libraries(${name}_tests PRIVATE stress_support)
  add_test(NAME ${name}_tests COMMAND ${name}_tests --gtest_brief=1)
endforeach()

add_executable(large_tests EXCLUDE_FROM_ALL large_test.cpp)
target_link_libraries(large_tests PRIVATE stress_support)
