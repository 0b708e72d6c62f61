find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(test_codecs REQUIRED IMPORTED_TARGET libavif libjpeg libtiff-4 libhwy)
joist_test(image joist_image nlohmann_json::nlohmann_json PkgConfig::test_codecs)
joist_program(prepare_files SOURCES tool/prepare_files.cc FOLDER tests USES joist_image)
