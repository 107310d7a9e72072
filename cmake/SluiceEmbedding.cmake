# sluice_embed(<target> <function> <file> <what makes the file>)
#
# Compiles the file into <target>, as `const void* sluice::<function>()`.
function(sluice_embed target function file maker)
    set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake")
    set(source "${CMAKE_CURRENT_BINARY_DIR}/embedded/${function}.cpp")
    add_custom_command(OUTPUT "${source}"
        COMMAND "${CMAKE_COMMAND}" "-DINPUT=${file}" -DFUNCTION=${function} "-DOUTPUT=${source}" -P "${script}"
        DEPENDS "${script}" "${maker}"
        VERBATIM)
    target_sources(${target} PRIVATE "${source}")
    set_source_files_properties("${source}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# sluice_embed_kernels(<target> <name>)
#
# The same for the cubin, the portable PTX and the native module that sluice_add_kernels(<name>) makes, as
# <name>_cubin(), <name>_portable_ptx() and <name>_host().
function(sluice_embed_kernels target name)
    set(stem "${PROJECT_BINARY_DIR}/lib/kernels/${name}")
    sluice_embed(${target} ${name}_cubin "${stem}.cubin" "${stem}.cubin")
    sluice_embed(${target} ${name}_portable_ptx "${stem}.portable.ptx" "${stem}.portable.ptx")
    sluice_embed(${target} ${name}_host "${stem}.host" ${name}_host)
    add_dependencies(${target} ${name})
endfunction()
