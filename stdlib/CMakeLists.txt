find_package(Boost 1.74 REQUIRED)

bayes_layer(bayes_text FOLDERS text USES lib::utf8proc)
bayes_layer(bayes_stdlib FOLDERS math work expr distributions conjugate USES Boost::headers)

# The wide kernels need x86-64 and glibc 2.35. Each is compiled for its own instruction set, and one is chosen at
# run time.
include(CheckLibraryExists)
check_library_exists(mvec _ZGVeN8v_erfc "" BAYES_LIBMVEC)
if(BAYES_LIBMVEC)
  target_link_libraries(bayes_stdlib PUBLIC mvec)
  set_source_files_properties(expr/kernels/avx2.cpp expr/kernels/avx512.cpp expr/kernels/dispatch.cpp
    PROPERTIES COMPILE_DEFINITIONS BAYES_LIBMVEC)
  set_source_files_properties(expr/kernels/avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-ffp-contract=fast")
  set_source_files_properties(expr/kernels/avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-ffp-contract=fast")
endif()
