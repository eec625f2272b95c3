cmake_minimum_required(VERSION 3.28.0...3.28.0 FATAL_ERROR)

project(LungCAD)

# The extension catalogue wants web addresses. Point this at the published repository's raw files.
set(LungCAD_FILES_URL "file://${CMAKE_CURRENT_SOURCE_DIR}" CACHE STRING "Where the README, icon and screenshots are")

set(EXTENSION_HOMEPAGE "${LungCAD_FILES_URL}/README.md")
set(EXTENSION_CONTRIBUTORS "The LungCAD contributors")
set(EXTENSION_DESCRIPTION "Click a lung nodule to outline, measure, score and categorise it, and paint emphysema on HRCT. For research, not for diagnosis.")
set(EXTENSION_ICONURL "${LungCAD_FILES_URL}/Resources/Icons/LungCAD.png")
set(EXTENSION_SCREENSHOTURLS "${LungCAD_FILES_URL}/Resources/Screenshots/LungNoduleCAD.png ${LungCAD_FILES_URL}/Resources/Screenshots/HRCTParenchyma.png")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE.txt")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(LungCADCore)
add_subdirectory(LungNoduleCAD)
add_subdirectory(HRCTParenchyma)
## NEXT_MODULE

install(FILES LICENSE.txt NOTICE DESTINATION ${Slicer_INSTALL_QTSCRIPTEDMODULES_SHARE_DIR}/LungCAD COMPONENT RuntimeLibraries)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
