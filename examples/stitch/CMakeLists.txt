cmake_minimum_required(VERSION 3.25)
project(stitch LANGUAGES C)

find_package(lbrsim 0.1 REQUIRED)

add_executable(stitch stitch.c)
target_link_libraries(stitch PRIVATE lbrsim::stitcher)
