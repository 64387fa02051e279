"""The `Dataset`: ids, scale, sparse rows and the named sets."""

import lazy_loader

# So that `trustrec.datasets` resolves without every import of this package loading the readers.
__getattr__ = lazy_loader.attach(__name__, submodules=["datasets"])[0]
