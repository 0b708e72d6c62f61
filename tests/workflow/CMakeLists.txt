find_package(nlohmann_json CONFIG REQUIRED)
joist_test(workflow joist_workflow nlohmann_json::nlohmann_json)
