mezzo_find_for("the mezzo command" CLI11 fmt nlohmann_json)
if(NOT TARGET mezzo_io)
  message(STATUS "Mezzo: leaving out the mezzo command, since it needs the file readers")
elseif(found)
  add_executable(mezzo_command
    convert.cpp
    info.cpp
    input.cpp
    inspect.cpp
    main.cpp
    matmul.cpp
    narrowing.cpp
    operand.cpp
    plot.cpp
    terminal.cpp)
  target_link_libraries(mezzo_command PRIVATE
    mezzo::mezzo CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(mezzo_command PROPERTIES
    OUTPUT_NAME mezzo
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    INSTALL_RPATH "$ORIGIN/${to_libraries}")
  install(TARGETS mezzo_command)
endif()
