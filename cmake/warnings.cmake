# Turns on the project's warnings for one of its own targets.
function(tinyml_enable_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow
                                           $<$<BOOL:${TINYML_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()
