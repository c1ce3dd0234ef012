# Preloaded, it makes the device claim to be another.
add_library(pretend MODULE pretend.cpp)
target_link_libraries(pretend PRIVATE opencl_bindings ${CMAKE_DL_LIBS})

# add_opencl_test(NAME PRETENCE COMMAND...), where the pretence may be empty.
function(add_opencl_test name pretence)
  if(pretence AND MEZZO_SANITIZE)  # The sanitizer must be the first library.
    return()
  endif()
  add_test(NAME ${name} COMMAND ${ARGN})
  # PoCL and its compiler keep memory to the end.
  set(variables LSAN_OPTIONS=detect_leaks=0)
  if(pretence)
    list(APPEND variables MEZZO_PRETEND=${pretence} LD_PRELOAD=$<TARGET_FILE:pretend>)
  endif()
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${variables}")
endfunction()

add_opencl_test(opencl_conformance "" conformance --device opencl:0)
add_opencl_test(opencl_conformance_as_a_gpu gpu conformance --device opencl:0)
# PoCL lacks neither, so a refusal is a fault and not a reason to skip.
set_tests_properties(opencl_conformance PROPERTIES FAIL_REGULAR_EXPRESSION "cannot (give|compute)")

mezzo_find_for("the tests of OpenCL's queues and buffers" GTest)
if(found)
  add_executable(opencl_tests buffers_test.cpp frugal_test.cpp header_test.cpp queues_test.cpp)
  target_link_libraries(opencl_tests PRIVATE mezzo::core opencl_bindings GTest::gtest_main)
  target_include_directories(opencl_tests PRIVATE ..)
  target_compile_options(opencl_tests PRIVATE -O0)  # The time goes in compiling them.
  add_opencl_test(opencl_tests "" opencl_tests --gtest_brief=1 --gtest_filter=-frugal.*)
  add_opencl_test(opencl_tests_frugal frugal opencl_tests --gtest_brief=1 --gtest_filter=frugal.*)
endif()
