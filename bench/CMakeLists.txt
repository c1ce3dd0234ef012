mezzo_find_for("the Eigen peer" Eigen3 OpenMP)
if(found)
  add_library(eigen_peer MODULE EXCLUDE_FROM_ALL eigen_peer.cpp)
  target_link_libraries(eigen_peer PRIVATE mezzo::headers Eigen3::Eigen OpenMP::OpenMP_CXX)
  # Eigen chooses its instructions when it is compiled. gcc 12 warns about its own AVX-512 headers.
  target_compile_options(eigen_peer PRIVATE -march=native -w)
endif()

if(found AND NOT CMAKE_CROSSCOMPILING)
  add_library(limits MODULE EXCLUDE_FROM_ALL limits.cpp)
  target_link_libraries(limits PRIVATE mezzo::headers OpenMP::OpenMP_CXX)
  target_compile_options(limits PRIVATE -march=native -ffp-contract=fast)
endif()

mezzo_find_for("the benchmark of the vector types" fmt)
if(found AND NOT CMAKE_CROSSCOMPILING)
  add_executable(vec_bench EXCLUDE_FROM_ALL vec.cpp)
  target_link_libraries(vec_bench PRIVATE mezzo::headers fmt::fmt)
  # Where a loop of a few instructions happens to start would otherwise decide the race.
  target_compile_options(vec_bench PRIVATE -march=native -falign-loops=64)
endif()

if(TARGET mezzo_io)
  add_library(io_reader MODULE EXCLUDE_FROM_ALL io_reader.cpp)
  target_link_libraries(io_reader PRIVATE mezzo::io)
endif()

if(TARGET mezzo_mpi AND TARGET mezzo_io AND TARGET fmt::fmt)
  add_executable(mpi_bench EXCLUDE_FROM_ALL ranks.cpp)
  target_link_libraries(mpi_bench PRIVATE mezzo_mpi_objects mezzo::mezzo fmt::fmt)
endif()

if(TARGET CUDA::cusparse)
  add_library(cuda_race_objects OBJECT EXCLUDE_FROM_ALL cuda_race.cpp)
  target_link_libraries(cuda_race_objects PRIVATE mezzo_internals cuda_headers)
  add_library(cuda_race MODULE EXCLUDE_FROM_ALL ../src/cuda/cublas_library.cpp)
  target_link_libraries(cuda_race PRIVATE
    cuda_race_objects mezzo_internals mezzo::core CUDA::cusparse CUDA::cudart_static)
  if(TARGET mezzo_emulated)
    add_library(emulated_race MODULE EXCLUDE_FROM_ALL ../tests/cuda/emulator/cusparse.cpp)
    target_link_libraries(emulated_race PRIVATE cuda_race_objects mezzo_emulated)
  endif()
endif()
