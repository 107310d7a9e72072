target_sources(sluice PRIVATE
    arguments.cpp
    copies.cpp
    frames.cpp
    kernels.cpp
    messages.cpp
    nodes.cpp
    ring.cpp
    sessions.cpp)
target_include_directories(sluice PRIVATE ..)

# LabVIEW's text for each error code, from the comments on the statuses in sluice.h.
block()
    set(headers "${CMAKE_CURRENT_SOURCE_DIR}/../include/sluice")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${headers}/sluice.h" "${headers}/sluice_labview.h")
    file(READ "${headers}/sluice_labview.h" text)
    string(REGEX MATCH "SLUICE_LV_FIRST_ERROR ([0-9]+)" text "${text}")
    set(first ${CMAKE_MATCH_1})

    file(READ "${headers}/sluice.h" text)
    string(REGEX MATCH "SLUICE_OK = 0,[^}]*" text "${text}")
    string(REPLACE ";" "," text "${text}")
    string(REGEX REPLACE "[ \n]+" " " text "${text}")
    set(status "(SLUICE_[A-Z_]+) = ([1-9][0-9]*),? /\\* ([^*]*) \\*/")
    string(REGEX MATCHALL "${status}" statuses "${text}")
    set(errors)
    foreach(entry IN LISTS statuses)
        string(REGEX MATCH "${status}" entry "${entry}")
        math(EXPR code "${first} + ${CMAKE_MATCH_2}")
        string(APPEND errors "<nierror code=\"${code}\">\n${CMAKE_MATCH_1}: ${CMAKE_MATCH_3}\n</nierror>\n")
    endforeach()
    file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/share/sluice-errors.txt" @ONLY NEWLINE_STYLE CRLF CONTENT
        "<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?>\n<nidocument>\n<nicomment>Sluice</nicomment>\n@errors@</nidocument>\n")
endblock()
install(FILES "${PROJECT_BINARY_DIR}/share/sluice-errors.txt" DESTINATION share/sluice)
