target_sources(mezzo_core PRIVATE
  census.cpp dense.cpp narrow_format.cpp recommend.cpp report.cpp sparse.cpp)
