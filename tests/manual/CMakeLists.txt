# Writes each block of one language in docs/PAGE.md to PAGE_LANGUAGE_N.inc, between two strings.
function(extract_examples page language before after)
  set(path ${PROJECT_SOURCE_DIR}/docs/${page}.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} rest)
  set(count 0)
  while(rest MATCHES "```${language}\n([^`]*(`[^`]+)*)```(.*)")
    set(rest "${CMAKE_MATCH_3}")
    math(EXPR count "${count} + 1")
    file(GENERATE OUTPUT ${page}_${language}_${count}.inc CONTENT "${before}${CMAKE_MATCH_1}${after}")
  endwhile()
endfunction()

foreach(page blas cpp cuda files numbers opencl vectors)
  extract_examples(${page} cpp "" "")
endforeach()
extract_examples(opencl c "R\"(" ")\"")

add_executable(manual_tests examples_test.cpp)
target_link_libraries(manual_tests PRIVATE mezzo_emulated mezzo::io opencl_bindings GTest::gtest_main)
target_include_directories(manual_tests PRIVATE .. ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(manual_tests PRIVATE -O0)  # The time goes in compiling them.
add_test(NAME manual_tests COMMAND manual_tests --gtest_brief=1)
