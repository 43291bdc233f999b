"""Importing this checks that `autograd` is ours. PyPI has an unrelated package of that name."""

import autograd

if not hasattr(autograd, "Value"):
    raise ImportError(
        f"the autograd at {autograd.__path__[0]} is another project's, and hides glassgrad's. "
        "Run `pip uninstall -y autograd`, install glassgrad again, and restart Python."
    )
