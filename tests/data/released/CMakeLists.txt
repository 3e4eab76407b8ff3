# Programs as they were written for release 31a2462. A change that needs an edit here breaks a user.
cmake_minimum_required(VERSION 3.25)
project(released LANGUAGES C CXX)
find_package(lbrsim 0.1 REQUIRED COMPONENTS resolver)

add_executable(two_rings two_rings.c)
target_link_libraries(two_rings PRIVATE lbrsim::stitcher)

add_executable(count_stacks count_stacks.cpp)
target_link_libraries(count_stacks PRIVATE lbrsim::replay lbrsim::stitcher)

add_executable(name_events name_events.cpp)
target_link_libraries(name_events PRIVATE lbrsim::perfdata)

add_executable(print_build_id print_build_id.cpp)
target_link_libraries(print_build_id PRIVATE lbrsim::binary)

# The test makes these from names.txt.
file(GLOB names ${CMAKE_BINARY_DIR}/names/*.cpp)
add_library(names OBJECT ${names})
target_link_libraries(names PRIVATE lbrsim::replay)
