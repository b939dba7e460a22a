cmake_minimum_required(VERSION 3.18)
project(consumer C)

find_package(kpn 0.1 REQUIRED)
add_compile_options(-Wall -Werror)

add_executable(each_file main.c shade.c)
target_link_libraries(each_file PRIVATE kpn::plugin)

add_library(shade STATIC shade.c)
target_link_libraries(shade PRIVATE kpn::lto)
add_executable(whole main.c)
target_link_libraries(whole PRIVATE shade kpn::lto)

add_executable(hinted main.c)
target_link_libraries(hinted PRIVATE shade kpn::lto)
kpn_target_options(hinted --force --hints=hints.toml)
