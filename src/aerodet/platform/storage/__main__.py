"""Makes the buckets that it is given, unless they are there. A cluster runs this before its MLflow server starts."""

import sys
from pathlib import Path

from aerodet.platform.storage.s3 import S3Store

if __name__ == "__main__":
    for uri in sys.argv[1:]:
        S3Store(uri, Path(), {}).create_bucket()
