"""`python -m both_ways MODULE` prints every outcome, for tests of other torch releases."""

import importlib
import json
import sys

import torch

from . import CASES, outcome

module = importlib.import_module(sys.argv[1])
print(json.dumps({name: outcome(name, module) for name, f in CASES.items() if torch.__version__ >= f.since}))
