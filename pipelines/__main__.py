import sys
from importlib import import_module
from pathlib import Path

from kfp.compiler import Compiler

from aerodet.platform.launch.compiled import NAMES

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for name in NAMES:
        pipeline = getattr(import_module(f"pipelines.{name}"), f"{name}_pipeline")
        Compiler().compile(pipeline, str(folder / f"{name}.yaml"))
