pkg_check_modules(turbojpeg REQUIRED IMPORTED_TARGET libturbojpeg)
joist_program(jpeg_floor SOURCES jpeg_floor.cc FOLDER bench USES joist_image PkgConfig::turbojpeg)
joist_program(prepare_speed SOURCES prepare_speed.cc FOLDER bench USES joist_image)
