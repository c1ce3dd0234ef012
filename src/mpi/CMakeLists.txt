set(MPI_CXX_SKIP_MPICXX ON)  # MPI's own C++ bindings were withdrawn.
mezzo_find_for("distributed products" MPI)
if(found)
  add_library(mezzo_mpi_objects OBJECT
    distribute.cpp
    links.cpp
    matmul.cpp
    matrix.cpp
    messages.cpp
    parts.cpp
    plan.cpp
    product.cpp
    reductions.cpp
    row_list.cpp
    split.cpp
    team.cpp)
  target_link_libraries(mezzo_mpi_objects PUBLIC MPI::MPI_CXX mezzo_internals)
  add_library(mezzo_mpi $<TARGET_OBJECTS:mezzo_mpi_objects>)
  set_target_properties(mezzo_mpi PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(mezzo_mpi PUBLIC mezzo_core MPI::MPI_CXX)
  mezzo_publish(mpi mezzo_mpi)
endif()
