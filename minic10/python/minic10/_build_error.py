class BuildError(RuntimeError):
    """The extension could not be built. The message has the compiler's output."""
