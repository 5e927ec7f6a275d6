cmake_minimum_required(VERSION 3.16)
project(compile C)

find_package(spirv-llc 0.1 REQUIRED)

add_executable(compile compile.c)
target_link_libraries(compile PRIVATE spirv-llc::shared)

add_executable(compile-static compile.c)
target_link_libraries(compile-static PRIVATE spirv-llc::static)
