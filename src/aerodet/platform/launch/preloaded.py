"""Importing this loads what most steps need. Ray is left out, since it reads its settings as it is loaded."""

from importlib import import_module

from aerodet.platform.processes import collect_garbage_rarely

collect_garbage_rarely()
for _name in ("kfp.local", "mlflow.pyfunc", "mlflow.store.tracking.sqlalchemy_store", "torch"):
    import_module(_name)
