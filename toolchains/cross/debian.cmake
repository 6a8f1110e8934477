# Debian's cross GCC 12, on the CMAKE_SYSROOT that make-sysroot.sh has filled.
set(CMAKE_SYSTEM_NAME Linux)
set(triplet "${CMAKE_LIBRARY_ARCHITECTURE}")
set(CMAKE_C_COMPILER "${triplet}-gcc-12")
set(CMAKE_CXX_COMPILER "${triplet}-g++-12")
set(CMAKE_CROSSCOMPILING_EMULATOR "qemu-${CMAKE_SYSTEM_PROCESSOR}-static" -L "${CMAKE_SYSROOT}")

# The compiler brings C and C++ libraries of its own, whose headers clash with the sysroot's.
set(headers
  "${CMAKE_SYSROOT}/usr/include/c++/12"
  "${CMAKE_SYSROOT}/usr/include/${triplet}/c++/12"
  "/usr/lib/gcc-cross/${triplet}/12/include"
  "${CMAKE_SYSROOT}/usr/include/${triplet}"
  "${CMAKE_SYSROOT}/usr/include")
list(JOIN headers "\" -isystem \"" headers)
set(CMAKE_CXX_FLAGS_INIT "-nostdinc -isystem \"${headers}\"")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-B \"${CMAKE_SYSROOT}/usr/lib/${triplet}\"")

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} "${CMAKE_SYSROOT}")
set(ENV{PKG_CONFIG_LIBDIR} "${CMAKE_SYSROOT}/usr/lib/${triplet}/pkgconfig")
