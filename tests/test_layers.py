"""Imports run one way: down the list in docs/architecture.md, and never in a circle."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = re.findall(
    r"^\| `(?:torchgail/)?(\w*)/?` \|", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M
)


def imports():
    """Map each module to those that it imports, wherever in the file it does so."""
    files = {
        ".".join(x.relative_to(ROOT).with_suffix("").parts): x
        for x in ROOT.glob("torchgail/**/*.py")
    }
    files |= {f"torchgail.envs.{x.stem}": x for x in ROOT.glob("envs/*.py")}
    graph = {}
    for name, file in files.items():
        found = set()
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                base = ".".join(filter(None, ["torchgail.envs" * node.level, node.module]))
                found |= {base, f"{base}.__init__" * (base != "torchgail" and not node.level)}
                found |= {f"{base}.{alias.name}" for alias in node.names}
        graph[name] = found
    return graph


GRAPH = imports()


def layer(module):
    parts = module.split(".")
    if module == "torchgail.api":  # It gathers the public names of all but the command line.
        return LAYERS.index("cli")
    return LAYERS.index(parts[1] if len(parts) > 2 else "")


def test_each_folder_imports_only_from_those_above_it():
    edges = [(a, b) for a in GRAPH for b in GRAPH[a] if b in GRAPH and a != "torchgail.__init__"]
    assert len(edges) > 300
    assert [(a, b) for a, b in edges if layer(b) > layer(a)] == []


def test_no_import_leads_back_to_itself():
    assert set(TopologicalSorter(GRAPH).static_order()) > GRAPH.keys()


def test_only_the_command_line_knows_hydra():
    knowing = {a for a in GRAPH if any(b.startswith(("hydra", "omegaconf")) for b in GRAPH[a])}
    assert {name.split(".")[1] for name in knowing} == {"cli"}
