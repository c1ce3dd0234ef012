# Writes each block of one language in PATH to OUTPUT_LANGUAGE_N.inc, between two strings. It also
# appends the blocks to the caller's variable `code`.
function(extract_examples path output language before after)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} rest)
  set(count 0)
  while(rest MATCHES "```${language}\n([^`]*(`[^`]+)*)```(.*)")
    set(rest "${CMAKE_MATCH_3}")
    math(EXPR count "${count} + 1")
    file(GENERATE OUTPUT ${output}_${language}_${count}.inc CONTENT "${before}${CMAKE_MATCH_1}${after}")
    string(APPEND code "${CMAKE_MATCH_1}")
  endwhile()
  set(code "${code}" PARENT_SCOPE)
endfunction()

# The test NAME runs the C++ of the pages in a folder, through SOURCE. It is left out if the current
# manual's test has the same code, as it does just after a release.
function(add_manual_test name folder source)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} code)
  file(GLOB pages ${folder}/*.md)
  foreach(path ${pages})
    cmake_path(GET path STEM page)
    extract_examples(${path} ${name}_blocks/${page} cpp "" "")
  endforeach()
  extract_examples(${folder}/opencl.md ${name}_blocks/opencl c "R\"(" ")\"")
  if(NOT DEFINED current_code)
    set(current_code "${code}" PARENT_SCOPE)
  elseif(code STREQUAL current_code)
    return()
  endif()

  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE mezzo_emulated mezzo::io opencl_bindings GTest::gtest_main)
  target_include_directories(${name} PRIVATE .. ${CMAKE_CURRENT_BINARY_DIR}/${name}_blocks)
  target_compile_options(${name} PRIVATE -O0)  # The time goes in compiling them.
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

add_manual_test(manual_tests ${PROJECT_SOURCE_DIR}/docs examples_test.cpp)

set(frozen ${PROJECT_SOURCE_DIR}/tests/frozen)
file(GLOB releases RELATIVE ${frozen} ${frozen}/[0-9]*)
foreach(release ${releases})
  set(folder ${frozen}/${release}/manual)
  add_manual_test(manual_tests_${release} ${folder} ${folder}/examples_test.cpp)
endforeach()
