"""Python imports this at its start. It then hands over to the file that it stands in front of."""
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

import jeeves_hooks

others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
spec = PathFinder.find_spec("sitecustomize", others)
if spec:
    spec.loader.exec_module(module_from_spec(spec))
