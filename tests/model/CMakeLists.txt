find_package(yaml-cpp CONFIG REQUIRED)
joist_test(model joist_model yaml-cpp::yaml-cpp)
