# Only ./dev bench builds these; they are targets so that the lint reads them.
add_executable(lbrsim_corpus EXCLUDE_FROM_ALL main.cpp failures.cpp fitting.cpp runs.cpp tables.cpp)
lbrsim_configure(lbrsim_corpus)
target_link_libraries(lbrsim_corpus PRIVATE lbrsim_validators)

file(GLOB programs CONFIGURE_DEPENDS programs/*)
foreach(program IN LISTS programs)
  cmake_path(GET program STEM name)
  add_library(corpus_${name} OBJECT EXCLUDE_FROM_ALL ${program})
  lbrsim_configure(corpus_${name})
endforeach()
