"""Python runs this before the watched program, as tensorsh puts it first on PYTHONPATH.

So Python itself starts the program, and sys.argv, __main__ and tracebacks are what they always are.
"""

import contextlib
import importlib
import os
import sys

from tensorsh import _startup

# Neither the program nor its children are to see that they were given another environment.
archive, has_more, rest = os.environ.pop("PYTHONPATH").partition(os.pathsep)
if has_more:
    os.environ["PYTHONPATH"] = rest
sys.path.remove(archive)
_startup.start(os.environ.pop("TENSORSH_CHANNEL"), bool(os.environ.pop("TENSORSH_VARIABLES")))

# This module hides the installation's own, if there is one.
this = sys.modules.pop(__name__)
try:
    with contextlib.suppress(ModuleNotFoundError):
        importlib.import_module(__name__)
finally:
    sys.modules.setdefault(__name__, this)
