cmake_minimum_required(VERSION 3.25)
project(coin LANGUAGES CXX)

find_package(bayes 0.1 REQUIRED)
add_executable(coin coin.cpp)
target_link_libraries(coin PRIVATE bayes::bayes)
