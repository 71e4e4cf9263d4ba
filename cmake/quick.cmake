# TINYML_QUICK_BUILD: the shortest build of a library for this machine alone.

# Training spends its time in the kernels, so only they are worth optimizing fully.
set(tinyml_quick_flags -Og -Wno-shadow)
set(tinyml_kernel_flags -O2)

# Much of a unit's time goes into the templates that every unit instantiates again, so there are few, large ones: one
# for each entry of this list. A name in such a unit may shadow one of another folder without harm.
set(tinyml_quick_units "core|platform|recording|runtime|support" "linalg|ops" "autograd|graph" backends layers
                       "data|model|train" profiler io)
function(tinyml_group_by_top_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    foreach(folders IN LISTS tinyml_quick_units)
      if(source MATCHES "^(${folders})/")
        string(MAKE_C_IDENTIFIER ${folders} group)
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
        break()
      endif()
    endforeach()
  endforeach()
endfunction()

# The kernels are compiled for the instruction set that this processor will choose, and for the portable one.
if(NOT DEFINED TINYML_UNUSED_INSTRUCTION_SETS AND NOT CMAKE_CROSSCOMPILING)
  try_run(probe_status probe_built SOURCE_FROM_CONTENT probe.cpp [[
    #include <cstdio>
    #include "backends/cpu/kernels/simd/targets.hpp"
    int main() {
      const long long usable = (hwy::SupportedTargets() & HWY_TARGETS) | HWY_STATIC_TARGET;
      std::printf("%lld", (usable & -usable) | HWY_STATIC_TARGET);  // In Highway, the best is the lowest bit.
    }]] NO_CACHE CXX_STANDARD 20 COMPILE_DEFINITIONS "-I\"${PROJECT_SOURCE_DIR}/src\"" LINK_LIBRARIES hwy::hwy
    RUN_OUTPUT_VARIABLE used_sets)
  if(probe_built AND probe_status EQUAL 0)
    set(TINYML_UNUSED_INSTRUCTION_SETS "~${used_sets}LL" CACHE INTERNAL "")
  endif()
endif()
if(DEFINED TINYML_UNUSED_INSTRUCTION_SETS)
  list(APPEND tinyml_kernel_flags "-DHWY_DISABLED_TARGETS=${TINYML_UNUSED_INSTRUCTION_SETS}")
endif()
