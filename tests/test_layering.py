import ast

from tests.conftest import ROOT

LAYERS = [
    *("limits", "errors", "redact", "parallel", "processes", "progress", "atomic"),
    *(
        "audio",
        "model",
        "store",
        "data",
        "fitting",
        "training",
        "exporting",
        "sinks",
        "reviewing",
        "monitoring",
        "api",
        "cli",
    ),
]


def test_imports_point_one_way():
    package = ROOT / "src/earmark"
    imports = {
        (path.relative_to(package).parts[0].removesuffix(".py"), node.module.split(".")[1])
        for path in package.rglob("[!_]*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("earmark.")
    }
    assert ("api", "model") in imports
    assert [pair for pair in imports if LAYERS.index(pair[0]) < LAYERS.index(pair[1])] == []
