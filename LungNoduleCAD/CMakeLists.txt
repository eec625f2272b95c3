set(MODULE_NAME LungNoduleCAD)

# `python scripts/list_module_files.py` writes these two lists, and a test fails when they are out of date.
set(MODULE_PYTHON_SCRIPTS
  LungNoduleCAD.py
  LungNoduleCADLib/__init__.py
  LungNoduleCADLib/display/__init__.py
  LungNoduleCADLib/display/box.py
  LungNoduleCADLib/display/captions.py
  LungNoduleCADLib/display/display.py
  LungNoduleCADLib/display/drawing.py
  LungNoduleCADLib/display/editing.py
  LungNoduleCADLib/display/edits.py
  LungNoduleCADLib/display/link.py
  LungNoduleCADLib/display/marks.py
  LungNoduleCADLib/display/navigator.py
  LungNoduleCADLib/display/outlines.py
  LungNoduleCADLib/display/palette.py
  LungNoduleCADLib/display/piece.py
  LungNoduleCADLib/display/pointer.py
  LungNoduleCADLib/display/rulers.py
  LungNoduleCADLib/display/slab.py
  LungNoduleCADLib/display/slices.py
  LungNoduleCADLib/display/strokes.py
  LungNoduleCADLib/display/surfaces.py
  LungNoduleCADLib/display/views.py
  LungNoduleCADLib/display/watch.py
  LungNoduleCADLib/logic/__init__.py
  LungNoduleCADLib/logic/carrying.py
  LungNoduleCADLib/logic/chosen.py
  LungNoduleCADLib/logic/imports.py
  LungNoduleCADLib/logic/nodules.py
  LungNoduleCADLib/logic/painting.py
  LungNoduleCADLib/logic/places.py
  LungNoduleCADLib/logic/prior.py
  LungNoduleCADLib/logic/search.py
  LungNoduleCADLib/logic/store.py
  LungNoduleCADLib/panel/__init__.py
  LungNoduleCADLib/panel/banner.py
  LungNoduleCADLib/panel/board.py
  LungNoduleCADLib/panel/categorise.py
  LungNoduleCADLib/panel/compare.py
  LungNoduleCADLib/panel/correct.py
  LungNoduleCADLib/panel/desk.py
  LungNoduleCADLib/panel/header.py
  LungNoduleCADLib/panel/more.py
  LungNoduleCADLib/panel/page.py
  LungNoduleCADLib/panel/panel.py
  LungNoduleCADLib/panel/picture.py
  LungNoduleCADLib/panel/report.py
  LungNoduleCADLib/panel/rows.py
  LungNoduleCADLib/panel/summary.py
  LungNoduleCADLib/panel/table.py
  LungNoduleCADLib/panel/tabs.py
  LungNoduleCADLib/panel/words.py
  )

set(MODULE_PYTHON_RESOURCES
  Resources/Icons/LungNoduleCAD.png
  )

slicerMacroBuildScriptedModule(
  NAME ${MODULE_NAME}
  SCRIPTS ${MODULE_PYTHON_SCRIPTS}
  RESOURCES ${MODULE_PYTHON_RESOURCES}
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT ${MODULE_NAME}.py)
endif()
