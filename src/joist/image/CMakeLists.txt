pkg_check_modules(image_libraries REQUIRED IMPORTED_TARGET
  libjpeg libpng libwebp libwebpdemux libavif libtiff-4 lcms2 libhwy libdeflate)
find_library(gif_library gif REQUIRED)
joist_library(image USES joist_base PRIVATE PkgConfig::image_libraries ${gif_library})
# Lets std::lrint be one instruction.
target_compile_options(joist_image PRIVATE -fno-math-errno)
