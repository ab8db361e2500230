cmake_minimum_required(VERSION 3.21...4.0)
project(resemblance LANGUAGES CXX)

option(RESEMBLANCE_WERROR "Treat compiler warnings as errors" OFF)
set(RESEMBLANCE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(RESEMBLANCE_UNSANITIZED "" CACHE STRING "Instruction sets whose kernels go without, such as avx512")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include_directories(cpp)
# Exact symmetry and exact ones need every formula rounded as written: kernels ask for FMA by name.
add_compile_options(-Wall -Wextra -Wshadow -Wno-psabi -ffp-contract=off -fno-math-errno)
if(RESEMBLANCE_WERROR)
  add_compile_options(-Werror)
endif()
if(RESEMBLANCE_SANITIZE)
  add_compile_options(-fsanitize=${RESEMBLANCE_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${RESEMBLANCE_SANITIZE})
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
# Declared before -march is set, so that it can tell the oldest CPUs why they cannot run the core.
Python_add_library(_cpu_guard MODULE WITH_SOABI cpp/guard/cpu_guard.cpp)

set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_compile_options(-march=x86-64-v2)
  list(APPEND instruction_sets avx2 avx512)
  set(avx2_flags -march=x86-64-v3)
  set(avx512_flags -march=x86-64-v4 -mprefer-vector-width=512)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS cpp/kernels/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM sources ${kernel_sources} ${binding_sources})
list(FILTER sources EXCLUDE REGEX cpp/guard/)

find_package(Threads REQUIRED)
add_library(algorithms STATIC ${sources})
target_link_libraries(algorithms PUBLIC Threads::Threads)

foreach(isa IN LISTS instruction_sets)
  add_library(kernels_${isa} OBJECT ${kernel_sources})
  target_compile_definitions(kernels_${isa} PRIVATE RS_ISA=${isa})
  target_compile_options(kernels_${isa} PRIVATE ${${isa}_flags} -fno-exceptions)
  if(RESEMBLANCE_UNSANITIZED MATCHES ${isa})
    target_compile_options(kernels_${isa} PRIVATE -fno-sanitize=all)
  endif()
  target_sources(algorithms PRIVATE $<TARGET_OBJECTS:kernels_${isa}>)
endforeach()

find_package(pybind11 CONFIG REQUIRED)
# NO_EXTRAS keeps link-time optimisation from mixing the instruction sets.
pybind11_add_module(_core NO_EXTRAS ${binding_sources})
target_link_libraries(_core PRIVATE algorithms)
target_compile_definitions(_core PRIVATE RS_VERSION="${SKBUILD_PROJECT_VERSION_FULL}")
install(TARGETS _core _cpu_guard DESTINATION resemblance)
