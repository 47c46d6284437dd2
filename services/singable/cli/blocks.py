"""`singable blocks`"""

from singable.cli.backends import open_backend
from singable.cli.options import BackendOptions, Json, with_option_groups
from singable.cli.output import print_json, stream_table


@with_option_groups
def blocks(options: BackendOptions, as_json: Json = False) -> None:
    """List the songs that `remove --block` keeps from being added again."""
    with open_backend(options) as backend:
        if as_json:
            for block in backend.blocks():
                print_json(block)
        else:
            rows = ((one.id, ", ".join(one.isrcs), one.blocked_at) for one in backend.blocks())
            stream_table(["id", "isrc", "blocked at"], rows)
