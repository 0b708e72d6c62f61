# These need the emulator, so test_layer.py runs them and CTest does not.
file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
joist_program(bucket_test SOURCES ${sources} ../../storage/file_system_suite.cc FOLDER tests
  USES joist_storage GTest::gmock GTest::gtest_main)
target_include_directories(bucket_test PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(bucket_test PRIVATE -O0)
joist_program(touch_bucket SOURCES touch_bucket.cc FOLDER tests USES joist_storage)
