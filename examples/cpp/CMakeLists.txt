cmake_minimum_required(VERSION 4.4)
project(average LANGUAGES CXX)

find_package(airsum REQUIRED)
add_executable(average average.cpp)
target_link_libraries(average PRIVATE airsum::airsum)
