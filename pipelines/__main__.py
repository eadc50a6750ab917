import sys
from pathlib import Path

from kfp.compiler import Compiler

from pipelines.train import train_pipeline

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    Compiler().compile(train_pipeline, str(folder / "train.yaml"))
