# The build generates _names.py from ops/operators.txt.
METHODS: tuple[str, ...]
FUNCTIONS: tuple[str, ...]
