import sys
from pathlib import Path

from kfp.compiler import Compiler

from pipelines.evaluate import evaluate_pipeline
from pipelines.train import train_pipeline

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for name, pipeline in {"train": train_pipeline, "evaluate": evaluate_pipeline}.items():
        Compiler().compile(pipeline, str(folder / f"{name}.yaml"))
