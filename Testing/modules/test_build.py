"""The extension as Slicer builds, finds and starts it."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import cmake
import pytest

from scripts.list_module_files import MODULES, module_files, up_to_date
from Testing.data import ROOT

WITH_SELF_TESTS = ("HRCTParenchyma", "LungNoduleCAD")

# Stands in for a build tree of Slicer. Its macro copies what it is given into one folder, as the real one does.
SLICER_CONFIG = """
set(Slicer_INSTALL_QTSCRIPTEDMODULES_SHARE_DIR share)
foreach(variable Slicer_USE_FILE Slicer_EXTENSION_GENERATE_CONFIG Slicer_EXTENSION_CPACK)
  set(${variable} ${CMAKE_CURRENT_LIST_DIR}/Nothing.cmake)
endforeach()
function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MY "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  foreach(name ${MY_SCRIPTS} ${MY_RESOURCES})
    if(EXISTS ${CMAKE_BINARY_DIR}/flat/${name})
      message(FATAL_ERROR "Two modules have a file ${name}")
    endif()
    configure_file(${name} ${CMAKE_BINARY_DIR}/flat/${name} COPYONLY)
  endforeach()
endfunction()
"""

# The host on one folder, with the checkout's modules out of reach.
FROM_FLAT_FOLDER = """
import sys, unittest
from pathlib import Path
flat = Path(sys.argv[1])
sys.path = [entry for entry in sys.path if Path(entry).name != "LungCADCore"]
for name in ("sklearn", "skimage", "typer", "rich"):  # Slicer bundles none of these
    sys.modules[name] = None
from Testing.host.driver import Host
before = set(sys.modules)
host = Host([flat])
heavy = {"lungcad", "scipy", "SimpleITK", "pydicom", "highdicom", "PIL"} & (set(sys.modules) - before)
assert not heavy, f"starting Slicer imports {heavy}"
for name in sys.argv[2:]:
    host.open(name)
outcome = unittest.TextTestRunner().run(unittest.TestLoader().loadTestsFromNames(sys.argv[2:]))
assert Path(sys.modules["lungcad"].__file__).is_relative_to(flat)
assert outcome.wasSuccessful() and outcome.testsRun >= len(sys.argv[2:]) and not host.faults
host.app.shut_down()
"""


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    """The one folder that a built extension puts all its modules in."""
    build = tmp_path_factory.mktemp("build")
    (build / "SlicerConfig.cmake").write_text(SLICER_CONFIG)
    (build / "Nothing.cmake").touch()
    # Configuring needs no compiler, but `project` looks for one unless told that it works.
    settings = {"Slicer_DIR": build, "CMAKE_MAKE_PROGRAM": sys.executable}
    for language in ("C", "CXX"):
        settings[f"CMAKE_{language}_COMPILER"] = sys.executable
        settings |= {f"CMAKE_{language}_COMPILER_{fact}": 1 for fact in ("FORCED", "ID_RUN")}
    program = shutil.which("cmake", path=cmake.CMAKE_BIN_DIR)
    options = [f"-D{name}={Path(str(value)).as_posix()}" for name, value in settings.items()]
    done = subprocess.run(
        [program, "-G", "Unix Makefiles", "-S", ROOT, "-B", build, *options], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return build / "flat"


@pytest.mark.parametrize("module", MODULES)
def test_cmake_lists_every_file(module):
    listed = (ROOT / module / "CMakeLists.txt").read_text(encoding="utf-8")
    assert listed == up_to_date(ROOT / module), "run python scripts/list_module_files.py"


def test_the_built_extension_holds_all_of_teach_and_no_other_training_code(flat):
    code = "import sys, lungcad.learning.parenchyma.teach\n"
    code += "print(*(m.__file__ for name, m in sys.modules.items() if name.startswith('lungcad.learning')), sep='\\n')"
    done = subprocess.run([sys.executable, "-c", code], cwd=flat, capture_output=True, text=True, check=True)
    built = {path.resolve() for path in (flat / "lungcad" / "learning").rglob("*.py")}
    assert {Path(line).resolve() for line in done.stdout.splitlines()} == built


@pytest.mark.parametrize("module", MODULES)
def test_slicer_finds_the_module_when_the_checkout_is_dropped_on_it(module):
    assert [path.stem for path in (ROOT / module).glob("*.py")] == [module]
    tree = ast.parse((ROOT / module / f"{module}.py").read_text(encoding="utf-8"))
    (found,) = (node for node in tree.body if isinstance(node, ast.ClassDef) and node.name == module)
    assert [ast.unparse(base) for base in found.bases] == ["ScriptedLoadableModule"]
    assert f"Resources/Icons/{module}.png" in module_files(ROOT / module)


def test_the_built_extension_starts_lightly_and_passes_both_self_tests(flat):
    command = [sys.executable, "-c", FROM_FLAT_FOLDER, flat, *WITH_SELF_TESTS]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
