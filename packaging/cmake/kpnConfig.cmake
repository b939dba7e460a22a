# find_package(kpn). docs/install.md describes kpn::plugin, kpn::lto and kpn_target_options().
if(CMAKE_VERSION VERSION_LESS 3.18)
  set(kpn_FOUND FALSE)
  set(kpn_NOT_FOUND_MESSAGE "kpn needs CMake 3.18 or later")
  return()
endif()
cmake_policy(VERSION 3.18...3.25)

# Sets `flags` to options that clang ignores, with a digest of `files`. A change to one of them then
# changes the command, which both the build tool and a compiler cache notice.
function(_kpn_watch files flags)
  set(digests "")
  foreach(file IN LISTS files)
    file(SHA256 "${file}" digest)
    string(APPEND digests ${digest})
  endforeach()
  string(SHA1 digest "${digests}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(${flags}
      "SHELL:--start-no-unused-arguments --param=kpn-inputs=${digest} --end-no-unused-arguments"
      PARENT_SCOPE)
endfunction()

function(_kpn_add_targets)
  get_filename_component(library "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" REALPATH)
  get_filename_component(library "${library}/../../kpn" ABSOLUTE)
  if(CMAKE_C_COMPILER_LOADED)
    set(language C)
  else()
    set(language CXX)
  endif()
  set(id "${CMAKE_${language}_COMPILER_ID}")
  set(version "${CMAKE_${language}_COMPILER_VERSION}")
  string(REGEX MATCH "^[0-9]+" release "${version}")
  set(plugin "${library}/libkpn${release}.so")
  if(NOT id STREQUAL "Clang" OR release STREQUAL "" OR NOT EXISTS "${plugin}")
    file(GLOB clangs RELATIVE "${library}" "${library}/libkpn[0-9]*.so")
    list(TRANSFORM clangs REPLACE "libkpn([0-9]+)\\.so" "clang-\\1")
    list(JOIN clangs " or " clangs)
    set(kpn_FOUND FALSE PARENT_SCOPE)
    set(kpn_NOT_FOUND_MESSAGE
        "The compiler is '${id} ${version}', but this kpn needs ${clangs}. Set CC to that, in a new build folder."
        PARENT_SCOPE)
    return()
  endif()
  set(kpn_PLUGIN "${plugin}" PARENT_SCOPE)
  if(TARGET kpn::plugin)
    return()
  endif()

  # A project may compile its C++ with another compiler.
  set(is_ours "$<OR:$<AND:$<COMPILE_LANG_AND_ID:C,Clang>,$<C_COMPILER_VERSION:${version}>>,\
$<AND:$<COMPILE_LANG_AND_ID:CXX,Clang>,$<CXX_COMPILER_VERSION:${version}>>>")
  _kpn_watch("${plugin}" watch)
  # -fplugin loads it early enough for clang to know -kpn-options.
  set(flags "-fplugin=${plugin}" "-fpass-plugin=${plugin}" "${watch}"
            "$<TARGET_PROPERTY:_KPN_COMPILE_FLAGS>")
  add_library(kpn::plugin INTERFACE IMPORTED)
  target_compile_options(kpn::plugin INTERFACE "$<${is_ours}:${flags}>")
  target_include_directories(kpn::plugin INTERFACE "${library}/include")

  # As `kpn cc -flto`: vectorising and unrolling wait for the link, where the plugin runs.
  set(flags -flto=full -fno-vectorize -fno-slp-vectorize -mllvm=-unroll-runtime=false
            -mllvm=-unroll-allow-partial=false -mllvm=-kpn-options=--at-link)
  add_library(kpn::lto INTERFACE IMPORTED)
  target_link_libraries(kpn::lto INTERFACE kpn::plugin)
  target_compile_options(kpn::lto INTERFACE "$<${is_ours}:${flags}>")
  target_link_options(kpn::lto INTERFACE -flto=full -fuse-ld=lld --ld-path=ld.lld
                      "LINKER:--load-pass-plugin=${plugin},--mllvm=-load=${plugin}"
                      "$<TARGET_PROPERTY:_KPN_LINK_FLAGS>")
endfunction()

# Gives kpn's compile options to a target that links kpn::plugin or kpn::lto.
function(kpn_target_options target)
  foreach(option IN LISTS ARGN)
    if(option MATCHES "^(--hints|--platform|--profile|--times)=(.+)")
      get_filename_component(file "${CMAKE_MATCH_2}" ABSOLUTE)
      set(option "${CMAKE_MATCH_1}=${file}")
      _kpn_watch("${file}" watch)
      set_property(TARGET ${target} APPEND PROPERTY _KPN_COMPILE_FLAGS "${watch}")
    endif()
    # The plugin splits its options as a shell would.
    string(REGEX REPLACE "([ '\"\\\\#])" "\\\\\\1" option "${option}")
    set_property(TARGET ${target} APPEND PROPERTY _KPN_COMPILE_FLAGS
                 "-mllvm=-kpn-options=${option}")
    set_property(TARGET ${target} APPEND PROPERTY _KPN_LINK_FLAGS
                 "LINKER:--mllvm=-kpn-options=${option}")
  endforeach()
endfunction()

_kpn_add_targets()
