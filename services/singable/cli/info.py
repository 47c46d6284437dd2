"""`singable info`"""

from singable.cli.backends import open_backend
from singable.cli.options import BackendOptions, Json, with_option_groups
from singable.cli.output import print_json, print_table
from singable.terminal import notice


@with_option_groups
def info(options: BackendOptions, as_json: Json = False) -> None:
    """Show the models, the kernel and the catalogue in use."""
    with open_backend(options) as backend:
        if options.catalogue:  # The default one need not exist yet, but a named one must.
            next(backend.songs({}), None)
        facts = backend.info()
    if as_json:
        print_json(facts)
    else:
        rows = ((name, "none" if value is None else value) for name, value in facts.items())
        print_table(["setting", "value"], rows)
    if facts["chamfer_kernel"] == "numpy":
        notice("The C++ kernel is not built, so searches use NumPy: reinstall with a compiler")
