pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-uc)
joist_library(expr USES joist_model PRIVATE PkgConfig::icu)
# Python rounds after each operation.
target_compile_options(joist_expr PRIVATE -ffp-contract=off)
