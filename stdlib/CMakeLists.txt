find_package(Boost 1.74 REQUIRED)
bayes_library(sleef)

bayes_layer(bayes_text FOLDERS text USES lib::utf8proc)
bayes_layer(bayes_stdlib FOLDERS math work expr distributions conjugate USES Boost::headers lib::sleef)

# Each width is compiled for its own instruction set, and one is chosen at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(expr/kernels/avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-ffp-contract=fast")
  set_source_files_properties(expr/kernels/avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-ffp-contract=fast")
endif()
