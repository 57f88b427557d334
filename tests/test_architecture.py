import ast
import sys

import pytest
from support import ROOT, run

from dcasekit.cli import COMMANDS
from dcasekit.tasks import TASKS


def imports(path):
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    return modules + [a.name for node in nodes if isinstance(node, ast.Import) for a in node.names]


SOURCES = {p.relative_to(ROOT / "dcasekit"): imports(p) for p in ROOT.glob("dcasekit/**/*.py")}


def test_only_a_task_itself_and_the_commands_import_it():
    for path, modules in SOURCES.items():
        tasks = {task for task in TASKS for m in modules if m.startswith(f"dcasekit.{task}")}
        assert path.parts[0] == "cli" or tasks <= {path.parts[0]}, path


def test_one_module_imports_kaldiio():
    users = [str(p) for p, modules in SOURCES.items() if any("kaldiio" in m for m in modules)]
    assert users == ["data/ark.py"]


@pytest.mark.parametrize(
    "modules",
    [
        [f"cli.{name}" for name in COMMANDS],
        ["recipe.variables", "corpora.task1", "corpora.task4", "corpora.clotho", "corpora.custom"],
        ["features.job", "features.extract", "events.tuning", "report.page"],
        [f"{task}.{part}" for task in TASKS for part in ("settings", "decoding", "scoring")],
    ],
)
def test_light_work_imports_neither_torch_nor_librosa(modules):
    code = "".join(f"import dcasekit.{name}\n" for name in modules)
    code += "import sys; print({'torch', 'librosa'} & set(sys.modules))"
    assert run(sys.executable, "-c", code).stdout.strip() == "set()"
