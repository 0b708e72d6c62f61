# Makes a test of the programming guide's samples. One that calls AssertThat is the body of a test,
# the one with main is a program, and the others are declarations.
set(guide ${PROJECT_SOURCE_DIR}/docs/programming-guide.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${guide})
file(READ ${guide} rest)
set(samples "")
set(number 0)
while(rest MATCHES "```cpp\n([^`]*)```(.*)")
  set(sample "${CMAKE_MATCH_1}")
  set(rest "${CMAKE_MATCH_2}")
  math(EXPR number "${number} + 1")
  if(sample MATCHES "AssertThat")
    string(APPEND samples "TEST(GuideTest, Sample${number}) {\n"
      "Pipeline p;\n${sample}EXPECT_NO_THROW(joist::Run(p));\n}\n")
  else()
    string(REPLACE "int main(" "int GuideMain(" sample "${sample}")
    string(APPEND samples "${sample}")
  endif()
endwhile()
file(CONFIGURE OUTPUT samples.inc CONTENT "@samples@" @ONLY)

# Each sample of formats.md becomes a function. What stands before an empty line is declarations.
set(page ${PROJECT_SOURCE_DIR}/docs/formats.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} rest)
set(samples "")
set(number 0)
while(rest MATCHES "```cpp\n([^`]*\n\n)?([^`]*)```(.*)")
  math(EXPR number "${number} + 1")
  string(APPEND samples
    "${CMAKE_MATCH_1}void FormatsSample${number}(joist::Pipeline& p) {\n${CMAKE_MATCH_2}}\n")
  set(rest "${CMAKE_MATCH_3}")
endwhile()
file(CONFIGURE OUTPUT formats.inc CONTENT "@samples@" @ONLY)

joist_test(guide joist_launch joist_io)
target_include_directories(guide_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
