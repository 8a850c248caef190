# The program asks about its own tensors. Unwatched, it has nobody to ask.
import contextlib
import sys

import torch

cache = torch.zeros(2, 8)
keys = cache[:, :4]
cache[:, 3:5].fill_(1)
flat = keys.reshape(8)  # copies: 1 times, 32 bytes
with contextlib.suppress(ImportError), contextlib.redirect_stdout(sys.stderr):
    import tensorsh

    tensorsh.why(flat)
    tensorsh.writes(keys)
    tensorsh.aliases(cache)
    tensorsh.info(keys)
    tensorsh.overlap(keys, cache[1])
    tensorsh.draw(cache, keys)
    tensorsh.copies()
    tensorsh.memory()
