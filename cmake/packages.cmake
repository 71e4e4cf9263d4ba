# `cpack` makes a .deb for Debian 12, and a tarball that works wherever it is unpacked.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The tinyml maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Embeddable deep-learning library for C++20")
set(CPACK_PACKAGE_DESCRIPTION "Trains, runs and profiles Keras, TensorFlow.js and ONNX models on the CPU, without Python.")
set(CPACK_PACKAGE_FILE_NAME tinyml-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
# A program that links tinyml needs these to build, and they bring what the tinyml program needs to run.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "libfmt-dev, libhwy-dev, libxtensor-dev, libopenblas-dev, zlib1g-dev, libhdf5-dev, libzip-dev, libedit2")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenmpi-dev, openmpi-bin")
if(BUILD_SHARED_LIBS OR TARGET tinyml_c)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
endif()
include(CPack)
