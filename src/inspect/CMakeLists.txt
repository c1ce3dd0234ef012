target_sources(mezzo_host PRIVATE
  census.cpp dense.cpp narrow_format.cpp recommend.cpp report.cpp sparse.cpp)
