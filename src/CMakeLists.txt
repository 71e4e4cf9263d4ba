find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(Threads REQUIRED)
find_package(xtensor REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/parts.cmake)
if(TINYML_QUICK_BUILD)
  include(${PROJECT_SOURCE_DIR}/cmake/quick.cmake)
elseif(TINYML_SANITIZE OR TINYML_SANITIZE_THREADS OR CMAKE_BUILD_TYPE STREQUAL "Debug")
  set(tinyml_kernel_flags -O1)  # Unoptimized, each vector operation is a call, and the tests take minutes.
endif()

# These build graphs and layers, or check arguments and compose ops. They have no loop over elements.
set(composing_sources graph/axes graph/control graph/passes graph/streaming graph/trace
    "layers/base/(builtin_layers|clone|configured|options|registry|shape_probe|symbolic)"
    "ops/elementwise/(bit_arithmetic|bitwise|elementwise_table)" "ops/image/(affine_grid|grid_sample_decomposition)"
    "ops/nn/(attention|attention_decomposition|batch_norm|key_value_cache|layer_norm|recurrent|recurrent_unrolled|rotary)"
    "ops/products/(convolution_decomposition|einsum)" "ops/signal/(fft|stft)")

# The libraries. `core` has every source that no other row lists.
tinyml_part(core "Tensors, ops, graphs, layers, models and training" USES json xxhash utfcpp
            SMALL_FOLDERS ${composing_sources})
tinyml_part(blas "OpenBLAS under linalg and float64 products" PROVIDES Algebra
            SOURCES linalg/blas NEEDS core USES openblas)
tinyml_part(profiler "The profiler" SOURCES profiler train/profile_steps.cpp model/runner/runner_profiler.cpp
            NEEDS core USES protozero re2 zlib)
tinyml_part(distribute "Strategies for several devices" SOURCES distribute NEEDS profiler)
tinyml_part(bench "The benchmark harness" SOURCES bench NEEDS distribute USES re2)
tinyml_part(zoo "Well-known models" SOURCES zoo NEEDS core)
tinyml_part(tinyml "Deep learning for C++20" NEEDS bench zoo)
if(TINYML_BUILD_BLAS)
  list(APPEND tinyml_NEEDS blas)
endif()

tinyml_part(streams "Bytes and arrays in files" INTERNAL
            SOURCES io/streams io/arrays/stored_array.cpp NEEDS core USES zlib)
tinyml_part(data "Data files: .npy, .npz, IDX and CSV" SOURCES io/arrays io/csv NEEDS streams USES libzip)
tinyml_part(media "Images and sounds: PNG, JPEG and WAV" SOURCES io/media NEEDS streams USES png jpeg exif sndfile)
tinyml_part(model_files "load_model, save_model and what the formats share" INTERNAL SMALL
            SOURCES io io/keras/saved_form.cpp io/keras/weights/layer_tree.cpp NEEDS streams USES zlib)
tinyml_part(keras_configs "Keras's descriptions of models, which TensorFlow.js shares" INTERNAL
            SOURCES io/keras io/keras/weights/inner_tables.cpp io/keras/weights/weight_layout.cpp NEEDS model_files)
tinyml_part(keras "Keras's model files" PROVIDES ModelCodec ModelWriter
            SOURCES io/containers io/keras/files io/keras/weights io/callbacks/backup_and_restore.cpp
            NEEDS keras_configs USES hdf5 libzip)
tinyml_part(tensorflow_ops "The rules for TensorFlow's ops, which TensorFlow.js and TensorFlow Lite share" INTERNAL
            SOURCES io/tfjs/control io/tfjs/graph/graph_def.cpp io/tfjs/graph/graph_rules.cpp
                    io/tfjs/graph/graph_rules_math.cpp io/tfjs/graph/graph_rules_network.cpp
                    io/tfjs/graph/graph_rules_selection.cpp io/tfjs/graph/graph_rules_shape.cpp NEEDS keras_configs)
tinyml_part(tfjs "TensorFlow.js's model files" PROVIDES ModelCodec ModelWriter
            SOURCES io/tfjs NEEDS tensorflow_ops)
tinyml_part(tflite "TensorFlow Lite's model files" SMALL PROVIDES ModelCodec
            SOURCES io/tflite NEEDS tensorflow_ops USES flatbuffers)
tinyml_part(onnx "ONNX model files" SMALL PROVIDES ModelCodec ModelWriter
            SOURCES io/onnx NEEDS model_files USES protozero)
tinyml_part(safetensors "Weights in safetensors files" PROVIDES ModelCodec ModelWriter
            SOURCES io/safetensors NEEDS model_files)
tinyml_part(io "All model and data files" SOURCES io/callbacks/logging.cpp
            NEEDS tinyml data media keras tfjs tflite onnx safetensors USES protozero zlib)

# These folders belong to the targets below.
tinyml_folders_of(c c)
tinyml_folders_of(mpi distribute/mpi)
tinyml_folders_of(cli cli suites)

# The profiler's report is compiled in: style.css, say, takes the place of @style_css@ in a source.
file(GLOB report_files CONFIGURE_DEPENDS profiler/report/*.html profiler/report/*.css profiler/report/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${report_files})
foreach(file IN LISTS report_files)
  cmake_path(GET file FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${file} ${name})
endforeach()
configure_file(profiler/report/sources.cpp.in report_sources.cpp @ONLY)
list(APPEND profiler_sources ${CMAKE_CURRENT_BINARY_DIR}/report_sources.cpp)

# Highway compiles a kernel's file once for each instruction set, by having it include itself.
tinyml_sources(kernel_sources backends/cpu/kernels)
set_source_files_properties(${kernel_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON
                                                         COMPILE_OPTIONS "${tinyml_kernel_flags}")

tinyml_add_parts()

if(TARGET tinyml::io)
  # The C interface is always a shared library, for hosts in other languages to load.
  add_library(tinyml_c SHARED ${c_sources})
  add_library(tinyml::c ALIAS tinyml_c)
  set(c_exports ${CMAKE_CURRENT_SOURCE_DIR}/c/exports.map)
  set_target_properties(tinyml_c PROPERTIES EXPORT_NAME c SOVERSION 1 LINK_DEPENDS ${c_exports})
  tinyml_find_libraries_from(tinyml_c ${CMAKE_INSTALL_FULL_LIBDIR})
  target_include_directories(tinyml_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
                                      PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(tinyml_c PRIVATE $<BUILD_INTERFACE:tinyml::io>)
  target_link_options(tinyml_c PRIVATE "LINKER:--version-script=${c_exports}")
  tinyml_configure(tinyml_c)
endif()

if(TINYML_BUILD_MPI AND TARGET tinyml::tinyml)
  set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Use only MPI's C interface")
  find_package(MPI 3.0 COMPONENTS CXX GLOBAL)
endif()
if(TINYML_BUILD_MPI AND TARGET tinyml::tinyml AND MPI_CXX_FOUND)
  tinyml_library(tinyml_mpi ${mpi_sources})
  add_library(tinyml::mpi ALIAS tinyml_mpi)
  set_target_properties(tinyml_mpi PROPERTIES EXPORT_NAME mpi)
  target_link_libraries(tinyml_mpi PUBLIC tinyml MPI::MPI_CXX)
  # The core refers to this function weakly, which alone takes nothing out of an archive, and keeps no shared library.
  target_link_options(tinyml_mpi INTERFACE LINKER:-u,tinyml_mpi_world_v1 $<$<BOOL:${BUILD_SHARED_LIBS}>:LINKER:--no-as-needed>)
endif()

if(TINYML_BUILD_CLI AND TARGET tinyml::io)
  find_package(CLI11 REQUIRED)
  add_executable(tinyml_cli ${cli_sources})
  set_target_properties(tinyml_cli PROPERTIES OUTPUT_NAME tinyml RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  tinyml_find_libraries_from(tinyml_cli ${CMAKE_INSTALL_FULL_BINDIR})
  target_link_libraries(tinyml_cli PRIVATE tinyml::io CLI11::CLI11)
  target_include_directories(tinyml_cli PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  # Without libedit, the profiler's prompt has no history and no completion.
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libedit QUIET IMPORTED_TARGET libedit)
  if(libedit_FOUND)
    target_link_libraries(tinyml_cli PRIVATE PkgConfig::libedit)
    target_compile_definitions(tinyml_cli PRIVATE TINYML_HAVE_LIBEDIT)
  endif()
  # The program does not link MPI, which would slow every start. It loads this module when it is asked for ranks.
  target_link_libraries(tinyml_cli PRIVATE ${CMAKE_DL_LIBS})
  file(RELATIVE_PATH module_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/tinyml)
  target_compile_definitions(tinyml_cli PRIVATE TINYML_MODULE_FOLDER="${module_folder}")
  if(TARGET tinyml::mpi)
    add_library(tinyml_mpi_module MODULE distribute/mpi/communicator.cpp platform/process.cpp)
    set_target_properties(tinyml_mpi_module PROPERTIES PREFIX "" OUTPUT_NAME tinyml-mpi UNITY_BUILD OFF
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
    target_compile_features(tinyml_mpi_module PRIVATE cxx_std_20)
    target_include_directories(tinyml_mpi_module PRIVATE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(tinyml_mpi_module PRIVATE MPI::MPI_CXX fmt::fmt Threads::Threads)
    if(NOT TINYML_SANITIZE AND NOT TINYML_SANITIZE_THREADS)
      target_link_options(tinyml_mpi_module PRIVATE LINKER:-z,defs)  # The program exports none of its symbols.
    endif()
    tinyml_configure(tinyml_mpi_module)
    add_dependencies(tinyml_cli tinyml_mpi_module)
  endif()
  tinyml_configure(tinyml_cli)
  tinyml_group_by_folder(tinyml_cli 12)
  # Parsing flags needs no speed, and CLI11 is slow to optimize.
  set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_OPTIONS $<${tinyml_optimized}:-O1>)
endif()

if(TINYML_INSTALL)
  include(${PROJECT_SOURCE_DIR}/cmake/install.cmake)
endif()
