# manual_test.cc includes the C++ sample of docs/ml.md.
set(manual ${PROJECT_SOURCE_DIR}/docs/ml.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} text)
string(REGEX MATCH "```cpp\n([^`]*)```" text "${text}")
file(CONFIGURE OUTPUT sample.inc CONTENT "@CMAKE_MATCH_1@" @ONLY)

joist_test(ml joist_ml joist_launch)
target_include_directories(ml_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
