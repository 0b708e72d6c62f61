find_package(nlohmann_json CONFIG REQUIRED)
joist_test(formats joist_formats nlohmann_json::nlohmann_json)
joist_program(copy_table SOURCES programs/copy_table.cc FOLDER tests USES joist_formats)
